//! One random walk under random options, and what has to hold at each of its steps.

use std::collections::VecDeque;

use maskwright::{
    BanList, Bans, CompiledGrammar, Drafter, Matcher, MatcherOptions, Token, TokenId, TokenMask,
    Vocabulary,
};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::cases::{Case, Markers};

pub const EOS: TokenId = 256;
const STOP_CONTROL: TokenId = 257;
const STOP_WORD: TokenId = 258;
const FIRST_MARKER: TokenId = 259;
/// Tokens that cross the grammars' boundaries, begin with a space, or split a character.
const WORDS: [&[u8]; 22] = [
    b"cat",
    b"ca",
    b"at",
    b"horse",
    b" cat",
    b" a",
    b"aa",
    b"ab",
    b"ab\"",
    b"\":",
    b"\",",
    b"\"}",
    b"{\"",
    b"\": \"",
    b"\"]",
    b"\">",
    b">a",
    b"\n<",
    b"10",
    b"\xc3\xa9",
    b"a\xc3",
    b"\xe2\x82",
];
/// A walk without a budget is given up after this many tokens.
const MOST_TOKENS: usize = 150;

/// Token `b` is the byte `b`.
pub fn vocabulary(markers: &[&str], way: Markers) -> Vocabulary {
    let mut tokens: Vec<_> = (0..=255).map(|byte| Token::Text(vec![byte])).collect();
    tokens.extend(["<eos>", "<stop>"].map(|name| Token::Control(name.into())));
    tokens.push(Token::Text(b"##".into()));
    tokens.extend(markers.iter().map(|&marker| match way {
        Markers::ControlTokens => Token::Control(marker.into()),
        Markers::TextTokens => Token::Text(marker.into()),
        Markers::Bytes => Token::Text([b"a", &marker.as_bytes()[..3]].concat()),
    }));
    tokens.extend(WORDS.map(|word| Token::Text(word.into())));
    Vocabulary::new(tokens, &[EOS]).unwrap()
}

/// A list of bans, alone and with one more that no walk comes near.
struct BanPair {
    /// No output may hold this.
    text: Option<&'static str>,
    alone: Option<Bans>,
    with_far_ban: Bans,
}

/// A case on one vocabulary. Its walks share the compiled grammar, and so its caches.
pub struct Setting<'a> {
    case: &'a Case,
    way: Markers,
    vocabulary: Vocabulary,
    compiled: CompiledGrammar,
    bans: Vec<BanPair>,
    drafter: Drafter,
}

impl<'a> Setting<'a> {
    pub fn new(case: &'a Case, way: Markers) -> Option<Self> {
        let is_plain = case.markers.is_empty();
        if (way == Markers::Bytes && case.names_tokens) || (way != Markers::Bytes && is_plain) {
            return None;
        }
        let vocabulary = vocabulary(case.markers, way);
        let word = FIRST_MARKER + case.markers.len() as TokenId;
        let long_list = (0..200).map(|number| format!("qz{number}")).chain(["cat".into()]);
        let lists = [
            (None, None),
            (None, None),
            (Some("cat"), Some(BanList::new().strings(["cat"]))),
            (Some("cat"), Some(BanList::new().regex("c[a]t").tokens([word + 3]))),
            (Some("cat"), Some(BanList::new().strings(long_list))),
        ];
        let bans = lists.map(|(text, list): (_, Option<BanList>)| BanPair {
            text,
            alone: list.as_ref().map(|list| list.compile(&vocabulary).unwrap()),
            with_far_ban: list.unwrap_or_default().strings(["zzz"]).compile(&vocabulary).unwrap(),
        });
        let compiled = case.grammar.compile(&vocabulary).unwrap();
        let drafter = Drafter::new().token_cost(0.0).unwrap().max_tokens(3).unwrap();
        Some(Setting { case, way, vocabulary, compiled, bans: bans.into(), drafter })
    }
}

pub struct Walk<'a> {
    setting: &'a Setting<'a>,
    seed: u64,
    random: StdRng,
    description: String,
    bans: &'a BanPair,
    stops: Vec<TokenId>,
    drops_space: bool,
    budget: Option<usize>,
    tokens: Vec<TokenId>,
    /// The mask before each of the tokens.
    masks: Vec<TokenMask>,
}

impl Drop for Walk<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let Setting { case, way, .. } = self.setting;
            let (seed, text) = (self.seed, self.text(true));
            eprintln!("walk {seed}: {} with {way:?}, {}", case.name, self.description);
            eprintln!("after {:?}: {:?}", self.tokens, String::from_utf8_lossy(&text));
        }
    }
}

impl<'a> Walk<'a> {
    pub fn new(setting: &'a Setting, seed: u64) -> Self {
        let mut random = StdRng::seed_from_u64(seed);
        let stops = [&[][..], &[], &[STOP_CONTROL], &[STOP_WORD], &[b'#'.into(), STOP_CONTROL]];
        let mut stops = stops.choose(&mut random).unwrap().to_vec();
        // A marker can be a stop token where nothing follows it.
        let markers = setting.case.markers;
        if setting.case.names_tokens && markers.ends_with(&["<|end|>"]) && random.random() {
            stops.push(FIRST_MARKER + markers.len() as TokenId - 1);
        }
        let list = random.random_range(0..setting.bans.len());
        let drops_space = random.random_ratio(1, 4);
        let description = format!("bans {list}, stops {stops:?}, drops a space: {drops_space}");
        let (bans, budget, tokens, masks) = (&setting.bans[list], None, Vec::new(), Vec::new());
        Walk { setting, seed, random, description, bans, stops, drops_space, budget, tokens, masks }
    }

    fn matcher(&self, bans: Option<&Bans>, budget: Option<usize>) -> maskwright::Result<Matcher> {
        let options = MatcherOptions::new().drop_leading_space(self.drops_space);
        let options = bans.cloned().into_iter().fold(options, MatcherOptions::bans);
        let options = budget.into_iter().fold(options, MatcherOptions::max_tokens);
        self.setting.compiled.matcher_with(&options.stop_tokens(&self.stops))
    }

    /// Returns whether the text was finished.
    pub fn run(mut self) -> bool {
        let bans = self.bans.alone.as_ref();
        if self.random.random_ratio(2, 3) {
            let error = self.matcher(bans, Some(0)).unwrap_err();
            let needed = error.needed_tokens().unwrap_or_else(|| panic!("{error}"));
            self.budget = Some(needed + [0, 1, 3, 8, 20].choose(&mut self.random).unwrap());
            self.description += &format!(", a budget of {:?}", self.budget);
        }
        let mut matcher = self.matcher(bans, self.budget).unwrap();
        let has_twin = self.random.random();
        let twin = || self.matcher(Some(&self.bans.with_far_ban), self.budget).unwrap();
        let mut with_far_ban = bool::then(has_twin, twin);
        let mut without_budget = self.matcher(bans, None).unwrap();
        let mut forced = VecDeque::new();
        let mut drafts =
            self.setting.drafter.start(&matcher, &b"cat \"horse\" 10".map(TokenId::from));
        while !matcher.is_finished() && self.tokens.len() < self.budget.unwrap_or(MOST_TOKENS) {
            // All that follows also checks that a proposal leaves the matcher as it was.
            let proposed =
                (self.seed.is_multiple_of(3)).then(|| drafts.propose(&mut matcher).unwrap());
            let mask = matcher.mask().unwrap();
            assert!(mask.count() > 0);
            if let Some(draft) = proposed.filter(|draft| !draft.is_empty()) {
                let mut fork = matcher.fork();
                assert!(mask.allows(draft[0]) && draft.len() <= 3, "the draft {draft:?}");
                assert!(draft.iter().all(|&token| fork.accept_token(token).unwrap()));
                assert!(!fork.is_finished(), "the draft {draft:?} ends the text");
            }
            assert_eq!(matcher.is_complete(), mask.allows(EOS));
            self.check_far_ban(&mut with_far_ban, &mask);
            let token = forced.pop_front().unwrap_or_else(|| {
                self.check_each_token(&mut matcher, &mask);
                self.check_forced(&mut matcher, &mut without_budget);
                if self.random.random_ratio(1, 6) {
                    self.check_draft(&mut matcher, &mask);
                }
                if self.random.random_ratio(1, 8) {
                    matcher = matcher.fork();
                    assert_same(&matcher.mask().unwrap(), &mask, "a fork");
                }
                // A generation loop takes the forced tokens, and a server samples each.
                if self.random.random_ratio(2, 3) {
                    forced = matcher.forced_tokens().unwrap().into();
                }
                forced.pop_front().unwrap_or_else(|| self.choose(&mask))
            });
            assert!(matcher.accept_token(token).unwrap(), "token {token}");
            assert!(without_budget.accept_token(token).unwrap(), "token {token}");
            with_far_ban.take_if(|twin| !twin.accept_token(token).unwrap());
            self.tokens.push(token);
            self.masks.push(mask);
            if forced.is_empty() && self.random.random_ratio(1, 10) {
                let back = self.random.random_range(1..=self.tokens.len().min(3));
                let all = [&mut matcher, &mut without_budget].into_iter().chain(&mut with_far_ban);
                all.for_each(|matcher| matcher.rollback(back).unwrap());
                self.tokens.truncate(self.tokens.len() - back);
                let earlier = self.masks.drain(self.tokens.len()..).next().unwrap();
                assert_same(&matcher.mask().unwrap(), &earlier, "a rollback");
            }
        }
        assert!(matcher.is_finished() || self.budget.is_none(), "the end is not in time");
        self.check_text(matcher.is_finished());
        matcher.is_finished()
    }

    /// Longer tokens and closing marks are favoured, since most bytes only make a string longer.
    fn choose(&mut self, mask: &TokenMask) -> TokenId {
        let is_late = self.tokens.len() > 12;
        let weight = |&token: &TokenId| match u8::try_from(token) {
            Ok(b'z') => 0.0001,
            Ok(b'"' | b'}' | b']' | b'<' | b'!' | b')') => 30.0,
            Ok(b' ' | b'\t' | b'\r' | b'\n') => 0.3,
            Ok(b'c' | b'a' | b't' | b'\\') => 10.0,
            Ok(_) => 1.0,
            Err(_) if is_late && self.setting.vocabulary.text(token).is_none() => 200.0,
            Err(_) => 20.0,
        };
        *Vec::from_iter(mask.allowed()).choose_weighted(&mut self.random, weight).unwrap()
    }

    fn check_each_token(&self, matcher: &mut Matcher, mask: &TokenMask) {
        for token in 0..self.setting.vocabulary.size() as TokenId {
            // Under a budget, `accept_token` after each rollback would make the whole mask again.
            let is_accepted = if mask.allows(token) && self.budget.is_some() {
                matcher.count_allowed(&[token]).unwrap() == 1
            } else {
                matcher.accept_token(token).unwrap() && matcher.rollback(1).is_ok()
            };
            assert_eq!(is_accepted, mask.allows(token), "token {token} against the mask");
        }
    }

    fn check_forced(&self, matcher: &mut Matcher, without_budget: &mut Matcher) {
        let (forced, start) = (matcher.forced_bytes().unwrap(), self.tokens.len());
        assert!(forced.len() < 200, "no grammar here forces so much");
        for at in 0..forced.len() {
            let drops_space = self.drops_space && without_budget.accepted_tokens() == 0;
            for token in without_budget.mask().unwrap().allowed() {
                let text = self.setting.vocabulary.text(token);
                let text = text.map(|text| without_space(text, drops_space));
                let agrees = |text: &[u8]| text.iter().zip(&forced[at..]).all(|(a, b)| a == b);
                assert!(text.is_some_and(agrees), "token {token} leaves {forced:?} at {at}");
            }
            // The first byte of a trap is forced too, and is refused as a token.
            if (drops_space && forced[at] == b' ')
                || !without_budget.accept_token(forced[at].into()).unwrap()
            {
                break;
            }
        }
        without_budget.rollback(without_budget.accepted_tokens() - start).unwrap();
    }

    /// Bans hold the output to UTF-8, which a grammar that takes any token does not.
    fn check_far_ban(&self, twin: &mut Option<Matcher>, mask: &TokenMask) {
        let Some(twin) = twin else { return };
        let takes_any_token = mask.allows(0xff) || str::from_utf8(&self.text(false)).is_err();
        let is_whole = |&token: &TokenId| {
            self.setting.vocabulary.text(token).is_none_or(|text| str::from_utf8(text).is_ok())
        };
        let other = twin.mask().unwrap();
        if !(takes_any_token && self.setting.case.names_tokens) {
            assert_same(&other, mask, "a far ban");
        } else if str::from_utf8(&self.text(false)).is_ok() {
            assert!(mask.allowed().filter(is_whole).eq(other.allowed().filter(is_whole)));
        }
    }

    fn check_draft(&mut self, matcher: &mut Matcher, mask: &TokenMask) {
        let (mut fork, mut draft, mut expected) = (matcher.fork(), Vec::new(), vec![mask.clone()]);
        while draft.len() < 3 && !fork.is_finished() {
            let token = self.choose(&expected[draft.len()]);
            assert!(fork.accept_token(token).unwrap());
            draft.push(token);
            expected.push(fork.mask().unwrap());
        }
        let expected: Vec<u32> = expected.iter().flat_map(|mask| mask.words()).copied().collect();
        let mut masks = vec![0; expected.len()];
        assert_eq!(matcher.fill_draft_masks(&draft, &mut masks).unwrap(), draft.len());
        assert!(masks == expected, "the masks of the draft {draft:?}");
    }

    fn check_text(&self, is_finished: bool) {
        let bytes = self.text(false);
        assert!(self.bans.text.is_none_or(|ban| !String::from_utf8_lossy(&bytes).contains(ban)));
        assert!(!is_finished || self.bans.alone.is_none() || str::from_utf8(&bytes).is_ok());
        let text = self.text(true);
        let may_be_broken = self.setting.case.names_tokens;
        assert!(!is_finished || may_be_broken || str::from_utf8(&text).is_ok());
        let is_valid = |text: &[u8]| (self.setting.case.is_valid)(&String::from_utf8_lossy(text));
        // A marker that stops the output may be a part of the text, or come after its end.
        let last = self.tokens.last().map_or(&[][..], |&token| self.spelling(token, true));
        assert!(!is_finished || is_valid(&text) || is_valid(&[&text, last].concat()), "not valid");
    }

    fn spelling(&self, token: TokenId, with_names: bool) -> &[u8] {
        let vocabulary = &self.setting.vocabulary;
        let name = vocabulary.controls().find(|&(id, _)| id == token && with_names);
        vocabulary.text(token).or(name.map(|(_, name)| name.as_bytes())).unwrap_or_default()
    }

    /// The output without the token that ended it.
    fn text(&self, with_names: bool) -> Vec<u8> {
        let tokens = self.tokens.iter().take_while(|&id| *id != EOS && !self.stops.contains(id));
        let texts = tokens.enumerate().map(|(at, &token)| {
            without_space(self.spelling(token, with_names), self.drops_space && at == 0)
        });
        texts.flatten().copied().collect()
    }
}

fn without_space(text: &[u8], drops_space: bool) -> &[u8] {
    text.strip_prefix(b" ").filter(|_| drops_space).unwrap_or(text)
}

#[track_caller]
fn assert_same(mask: &TokenMask, expected: &TokenMask, change: &str) {
    let only = |a: &TokenMask, b: &TokenMask| Vec::from_iter(a.allowed().filter(|&t| !b.allows(t)));
    let (added, lost) = (only(mask, expected), only(expected, mask));
    assert!(mask == expected, "{change} adds the tokens {added:?} and loses {lost:?}");
}
