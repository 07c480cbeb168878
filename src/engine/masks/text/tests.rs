//! Masks against trying every token, byte by byte.

use rand::prelude::*;

use super::{TextMasks, TokenReader, Write};
use crate::automata::regular::{Encoding, Fed, Language, Partial, TextState};
use crate::limits::Limits;
use crate::vocab::{Token, Vocabulary, bits};

const PATTERNS: &[&str] = &[
    "",
    "foo",
    "^.*foo$",
    "^[a-zA-Z0-9_-]+$",
    "^[^,]{1,40}$",
    "^[a-z]{3,10}-[0-9]+$",
    "^[A-Z][a-z]+ [A-Z][a-z]+$",
    "^[a-z]{2}(-[A-Z]{2})?$",
    "^ab[0-9a-f]{1,50}c$",
    "^(ab|cde| )*$",
    r"^[\s\w.-]+é?$",
    r"^([a-z][a-z0-9]*:)+[0-9]+$",
    r"^[\w.+-]+@([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?\.)+[a-z]{2,}$",
    r"^(https?|ftp)://([\w.-]|%[0-9a-fA-F]{2})+(:\d+)?(/[\w./~-]*)?(\?[^\s#]*)?$",
    r"^(\S+\s+){0,5}\S+$",
    r"^[\p{L} ]+$",
    "^[^α-ωа-я]+é$",
    "^[一-龥🦉-🦊]{1,3}[a-z]*$",
    r"^((?!ab)[^\n])*$",
    r#"^([a-z]+["\\/\n])+$"#,
    "^((?!foo|ted|on).)*$",
    "[0-9a-f]+",
    r"^[\p{Ll}\pM]+\s\p{Lu}$",
];

type Position = (TextState, Partial);

fn read(language: &Language, encoding: Encoding, from: Position, text: &[u8]) -> Option<Position> {
    text.iter().try_fold(from, |(state, partial), &byte| match encoding.feed(partial, byte) {
        Fed::Char(c, _) => Some((language.step(state, c)?, Partial::NONE)),
        Fed::Pending(next) if encoding.narrows(next) => {
            let is_allowed = |low, high| language.next_char(state, low, high).is_some();
            encoding.can_become(next, is_allowed).then_some((state, next))
        }
        Fed::Pending(next) => language.allows_partial(state, next).then_some((state, next)),
        Fed::Close | Fed::Invalid => None,
    })
}

fn check_walks(vocabulary: &Vocabulary, rounds: usize, steps: usize, rng: &mut StdRng) {
    let masks = TextMasks::of(vocabulary);
    for (pattern, round) in PATTERNS.iter().flat_map(|p| (0..rounds).map(move |round| (p, round))) {
        let encoding = [Encoding::JsonString, Encoding::Utf8, Encoding::PlainJsonString][round % 3];
        let min = *[0, 0, 1, 5, 12].choose(rng).unwrap();
        let max = *[min, min + 3, 20, 45, 70, u64::MAX, u64::MAX].choose(rng).unwrap();
        let language = Language::from_ecma(pattern, &Limits::default()).unwrap();
        let language = language.with_length(min, max).unwrap();
        let Some(mut at) = language.start().map(|state| (state, Partial::NONE)) else { continue };
        for _ in 0..steps {
            let next = |(token, text)| Some((token, read(&language, encoding, at, text)?));
            let allowed: Vec<_> = vocabulary.texts().filter_map(next).collect();
            let mut expected = vec![0; vocabulary.mask_words()];
            allowed.iter().for_each(|&(token, _)| bits::set(&mut expected, token));
            let mut mask = vec![u32::MAX; expected.len()];
            masks.write(
                TokenReader { vocabulary, language: &language, encoding },
                at.0,
                at.1,
                Write::Over,
                &mut mask,
            );
            let wrong =
                vocabulary.texts().find(|&(t, _)| bits::get(&mask, t) != bits::get(&expected, t));
            let wrong = wrong.map(|(_, text)| text.escape_ascii().to_string());
            assert!(mask == expected, "{pattern} {min}..={max} {encoding:?} {at:?}: {wrong:?}");
            mask.fill(0x0101);
            let reader = TokenReader { vocabulary, language: &language, encoding };
            masks.write(reader, at.0, at.1, Write::Add, &mut mask);
            assert!(mask.iter().zip(&expected).all(|(&word, expected)| word == expected | 0x0101));
            // A mask that lacks only a few tokens has those tried one by one.
            let mut nearly_full = vec![u32::MAX; expected.len()];
            let lacking = (0..3).map(|_| rng.random_range(0..vocabulary.size() as u32));
            let lacking = Vec::from_iter(lacking);
            bits::clear_all(&mut nearly_full, &lacking);
            masks.write(reader, at.0, at.1, Write::Add, &mut nearly_full);
            assert!(lacking.iter().all(|&t| bits::get(&nearly_full, t) == bits::get(&expected, t)));

            // Most tokens are plain words, so look harder for those that lead somewhere else.
            let odd =
                allowed.iter().filter(|(_, to)| !to.1.is_none() || to.0.node() != at.0.node());
            let odd = odd.choose(rng).filter(|_| rng.random_bool(0.6));
            let Some(&(_, to)) = odd.or(allowed.choose(rng)) else { break };
            at = to;
        }
    }
}

fn vocabulary(texts: impl Iterator<Item = Option<Vec<u8>>>) -> Vocabulary {
    let tokens = texts.map(|text| text.map_or(Token::Unused, Token::Text));
    Vocabulary::new([Token::Control("end".into())].into_iter().chain(tokens), &[0]).unwrap()
}

#[test]
fn masks_are_exact_on_random_vocabularies() {
    let pieces = r#"a b c d e f o n t u q z foo ab A Z 0 7 9 - _ . @ / : % , " \ \" \n \/ \u \u00 \u0061
        \ud83e \udd8a \uD83E\uDD89 d8 dc é λ я 一 龥 🦊"#;
    let pieces: Vec<&str> = pieces.split_whitespace().chain([" ", "\n", "\u{2028}"]).collect();
    let mut rng = StdRng::seed_from_u64(1);
    for size in [40, 3000, 6000] {
        let texts = (0..size).map(|_| {
            let kinds = *[3, 14, 14, pieces.len()].choose(&mut rng).unwrap();
            let count = *[1, 1, 2, 2, 3, 3, 4, 6, 9, 40].choose(&mut rng).unwrap();
            let text: String =
                (0..count).map(|_| *pieces[..kinds].choose(&mut rng).unwrap()).collect();
            let text = [pieces.choose(&mut rng).unwrap(), text.as_str()].concat().into_bytes();
            let start = usize::from(rng.random_bool(0.1));
            Some(text[start..text.len() - usize::from(rng.random_bool(0.2))].to_vec())
        });
        let bytes = (0..=255).map(|byte| (byte != b'x').then(|| vec![byte]));
        check_walks(&vocabulary(texts.chain(bytes)), 12, 14, &mut rng);
    }
}

fn o200k() -> Vocabulary {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/target/vocabularies/o200k.tiktoken");
    let ranks = std::fs::read_to_string(path).expect("`scripts/setup` fetches the vocabularies");
    Vocabulary::from_tiktoken(&ranks, &[("<|endoftext|>", 199_999)], &[199_999]).unwrap()
}

#[test]
fn masks_are_exact_on_a_real_vocabulary() {
    check_walks(&o200k(), 3, 5, &mut StdRng::seed_from_u64(2));
}

#[test]
fn lengths_and_like_partial_characters_share_masks() {
    let vocabulary =
        vocabulary((0..=255).flat_map(|byte| [Some(vec![byte]), Some(vec![b'a', byte])]));
    let (masks, mut mask) = (TextMasks::of(&vocabulary), vec![0; vocabulary.mask_words()]);
    let mut builds = |pattern, text: &[u8]| {
        let (language, before) =
            (Language::from_ecma(pattern, &Limits::default()).unwrap(), masks.bytes_built());
        let start = (language.start().unwrap(), Partial::NONE);
        let (state, partial) = read(&language, Encoding::JsonString, start, text).unwrap();
        masks.write(
            TokenReader {
                vocabulary: &vocabulary,
                language: &language,
                encoding: Encoding::JsonString,
            },
            state,
            partial,
            Write::Over,
            &mut mask,
        );
        masks.bytes_built() > before
    };
    assert!(builds("^[^,]{1,40}$", b"") && !builds("^[^,]{2,9}$", b"abcdefgh"));
    assert!(
        builds("^[^,]*$", b"\xE4") && !builds("^[^,]*$", b"\xE9") && builds("^[^,]*$", b"\xE0")
    );
    assert!(builds("", br"\u12") && !builds("", br"\u34") && builds("", br"\ud8"));
    masks.clear();
    assert!(builds("^[^,]*$", b"") && !builds("", br"\u12"));
}
