//! A deliberately naive mask, and random walks that compare the engine's masks with it.

use std::sync::LazyLock;

use maskwright::{ErrorKind, Grammar, Matcher, Result, TokenId, TokenMask, Vocabulary};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, RngExt, SeedableRng};

use super::vocabularies::single_bytes;

/// Follows a text byte by byte, and decides each token by trying its bytes.
pub struct Reference {
    bytes: Matcher,
    vocabulary: Vocabulary,
    /// Whether the next token is the first, and loses its leading space.
    drops_space: bool,
}

impl Reference {
    /// At the start of a text that is decoded as `vocabulary`'s own decoder does it.
    pub fn new(grammar: &Grammar, vocabulary: &Vocabulary) -> Self {
        Self::try_new(grammar, vocabulary).unwrap()
    }

    /// The error of this and of the other `try_` methods is a limit.
    pub fn try_new(grammar: &Grammar, vocabulary: &Vocabulary) -> Result<Self> {
        static BYTES: LazyLock<Vocabulary> = LazyLock::new(single_bytes);
        Ok(Reference {
            bytes: grammar.compile(&BYTES)?.matcher(),
            vocabulary: vocabulary.clone(),
            drops_space: vocabulary.drops_leading_space(),
        })
    }

    /// Matches the first token without its leading space, whatever the decoder does.
    pub fn drop_leading_space(self, drops_space: bool) -> Self {
        Reference { drops_space, ..self }
    }

    /// The tokens that may come next, in ascending order.
    pub fn allowed(&mut self) -> Vec<TokenId> {
        self.try_allowed().unwrap()
    }

    fn try_allowed(&mut self) -> Result<Vec<TokenId>> {
        let tokens = 0..self.vocabulary.size() as TokenId;
        tokens
            .filter_map(|token| self.allows(token).map(|is| is.then_some(token)).transpose())
            .collect()
    }

    fn allows(&mut self, token: TokenId) -> Result<bool> {
        let Some(text) = decoded(&self.vocabulary, token, self.drops_space) else {
            return Ok(self.vocabulary.eos_ids().contains(&token) && self.bytes.is_complete());
        };
        let taken = feed(&mut self.bytes, text)?;
        self.bytes.rollback(taken)?;
        Ok(taken == text.len())
    }

    /// Steps over an allowed text token, and returns the bytes that it adds.
    pub fn accept(&mut self, token: TokenId) -> &[u8] {
        self.try_accept(token).unwrap()
    }

    fn try_accept(&mut self, token: TokenId) -> Result<&[u8]> {
        let text = decoded(&self.vocabulary, token, self.drops_space).expect("a text token");
        assert_eq!(feed(&mut self.bytes, text)?, text.len());
        self.drops_space = false;
        Ok(text)
    }
}

fn decoded(vocabulary: &Vocabulary, token: TokenId, drops_space: bool) -> Option<&[u8]> {
    let text = vocabulary.text(token)?;
    Some(text.strip_prefix(b" ").filter(|_| drops_space).unwrap_or(text))
}

/// How many bytes of `text` the matcher takes.
fn feed(bytes: &mut Matcher, text: &[u8]) -> Result<usize> {
    for (taken, &byte) in text.iter().enumerate() {
        if !bytes.accept_token(byte.into())? {
            return Ok(taken);
        }
    }
    Ok(text.len())
}

/// Where a random walk stopped.
pub struct Walk {
    /// The bytes of its tokens.
    pub text: Vec<u8>,
    /// Whether it reached end-of-sequence, so that `text` must be valid.
    pub finished: bool,
}

/// One walk of at most `max_tokens` for each seed, all through one compiled grammar, so that later
/// walks meet stored masks. Panics where a whole mask differs from the reference's.
pub fn random_walks(
    grammar: &Grammar,
    vocabulary: &Vocabulary,
    seeds: impl IntoIterator<Item = u64>,
    max_tokens: usize,
) -> Vec<Walk> {
    try_walks(grammar, vocabulary, seeds, max_tokens).unwrap()
}

/// [`random_walks`] for a grammar that may pass a limit.
pub fn try_walks(
    grammar: &Grammar,
    vocabulary: &Vocabulary,
    seeds: impl IntoIterator<Item = u64>,
    max_tokens: usize,
) -> Result<Vec<Walk>> {
    let compiled = grammar.compile(vocabulary)?;
    let walks = seeds.into_iter().map(|seed| {
        let matcher = compiled.matcher().drop_leading_space(vocabulary.drops_leading_space());
        let reference = Reference::try_new(grammar, vocabulary)?;
        walk(matcher, reference, &mut StdRng::seed_from_u64(seed), max_tokens)
    });
    walks.collect()
}

/// One walk on which every mask must be the reference's. The error is a limit.
pub fn walk(
    mut matcher: Matcher,
    mut reference: Reference,
    random: &mut impl Rng,
    max_tokens: usize,
) -> Result<Walk> {
    let vocabulary = matcher.vocabulary().clone();
    let mut mask = TokenMask::new(vocabulary.size());
    let mut text = Vec::new();
    for _ in 0..max_tokens {
        let place = format!("after \"{}\"", text.escape_ascii());
        let expected = reference.try_allowed()?;
        // Whatever the buffer held must not show through.
        mask.words_mut().fill(random.random());
        if let Err(error) = matcher.fill_mask(mask.words_mut()) {
            if error.kind() == ErrorKind::Limit {
                return Err(error);
            }
            let stuck = error.kind() == ErrorKind::NoToken && expected.is_empty();
            assert!(stuck && lacks_a_byte(&vocabulary), "{place}: {error}");
            break;
        }
        assert_same(&mask, &expected, &vocabulary, &place);

        let other = random.random_range(0..vocabulary.size() as TokenId);
        if !mask.allows(other) {
            assert!(!matcher.accept_token(other)?, "{place}: masked {other} is accepted");
        }
        let token = pick(&expected, &vocabulary, random);
        assert!(matcher.accept_token(token)?, "{place}: allowed {token} is refused");
        if matcher.is_finished() {
            break;
        }
        text.extend(reference.try_accept(token)?);
    }
    Ok(Walk { text, finished: matcher.is_finished() })
}

pub fn assert_same(mask: &TokenMask, expected: &[TokenId], vocabulary: &Vocabulary, place: &str) {
    if mask.allowed().eq(expected.iter().copied()) {
        return;
    }
    let show = |token| {
        format!("{token} \"{}\"", vocabulary.text(token).unwrap_or_default().escape_ascii())
    };
    let extra = mask.allowed().filter(|token| expected.binary_search(token).is_err());
    let missing = expected.iter().copied().filter(|&token| !mask.allows(token));
    panic!(
        "{place}: the mask wrongly has [{}] and wrongly lacks [{}]",
        extra.take(10).map(show).collect::<Vec<_>>().join(", "),
        missing.take(10).map(show).collect::<Vec<_>>().join(", "),
    );
}

/// A uniform draw would stay inside the first string for ever, so most draws are from the tokens
/// that hold JSON's punctuation, are one byte long or longer, or end the text.
pub fn pick(allowed: &[TokenId], vocabulary: &Vocabulary, random: &mut impl Rng) -> TokenId {
    let favours: fn(&[u8]) -> bool = match random.random_range(0..5) {
        0 => |_| true,
        4 => |text| text.len() > 1,
        1 => |text| text.len() == 1,
        2 => |text| text.iter().any(|byte| br#""\{}[],:"#.contains(byte)),
        _ => |text| text.iter().all(|byte| br#""}],"#.contains(byte)),
    };
    let favoured = allowed.iter().filter(|&&token| vocabulary.text(token).is_none_or(favours));
    let favoured: Vec<_> = favoured.copied().collect();
    *favoured.choose(random).or_else(|| allowed.choose(random)).expect("a mask is never empty")
}

pub fn lacks_a_byte(vocabulary: &Vocabulary) -> bool {
    let texts = (0..vocabulary.size() as TokenId).filter_map(|token| vocabulary.text(token));
    let bytes: std::collections::HashSet<_> = texts.filter(|text| text.len() == 1).collect();
    bytes.len() < 256
}
