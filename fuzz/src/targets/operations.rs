//! Any sequence of calls on a matcher and its forks, against a new matcher that is given only the
//! tokens that still stand.

use maskwright::{BanList, Bans, CompiledGrammar, ErrorKind, Matcher, Result, TokenId, Vocabulary};
use rand::RngExt;

use crate::Choices;
use crate::common::reference::{lacks_a_byte, pick};
use crate::generate::grammars::{grammar, text};
use crate::generate::options::limits;
use crate::generate::vocabularies::{FIXED, pieces};
use crate::notes::note;
use crate::walks::{needed_tokens, unless_refused};

/// How matchers are set up.
struct Request {
    /// A second compile of the grammar, whose stored masks the matchers under test do not share.
    replays: CompiledGrammar,
    vocabulary: Vocabulary,
    drops_space: bool,
    stops: Vec<TokenId>,
    bans: Option<(Bans, Vec<String>)>,
    budget: Option<usize>,
}

/// A matcher under test, and the tokens that it has.
struct Beam {
    matcher: Matcher,
    tokens: Vec<TokenId>,
}

/// Accepts, rollbacks, forks, drafts and forced tokens, perhaps with a stop token, bans and a budget.
pub fn operations(_: &[u8], choices: &mut Choices) -> Result<()> {
    let (has_bans, has_budget) = (choices.one_in(3), choices.one_in(3));
    let Some(grammar) = unless_refused(grammar(choices, true))? else { return Ok(()) };
    let vocabulary =
        if choices.one_in(2) { pieces(&grammar, true, choices) } else { Ok(FIXED.clone()) };
    let Some(vocabulary) = unless_refused(vocabulary)? else { return Ok(()) };
    let Some(compiled) = unless_refused(grammar.compile(&vocabulary))? else { return Ok(()) };
    note("compiled");
    // A stop token no longer spells its text, and every byte is to keep a token.
    let mut stops =
        choices.several(0, 1, |choices| choices.random_range(2..vocabulary.size() as u32));
    stops.retain(|&stop| vocabulary.text(stop).is_some_and(|text| text.len() > 1));
    let mut request = Request {
        replays: grammar.compile(&vocabulary)?,
        drops_space: choices.one_in(4),
        bans: has_bans.then(|| bans(&vocabulary, &stops, choices)).transpose()?,
        stops,
        vocabulary,
        budget: None,
    };
    if has_budget {
        let slack = choices.one_of(&[0, 1, 2, 4, 8, 16, 100, 5000]);
        let needed = needed_tokens(&request.start(&compiled)?)?;
        request.budget = needed.filter(|&needed| needed < 40).map(|needed| needed + slack);
    }
    let Request { drops_space, stops, budget, .. } = &request;
    note(format_args!("drops_space {drops_space}, stops {stops:?}, budget {budget:?}"));
    let mut beams = vec![Beam { matcher: request.start(&compiled)?, tokens: Vec::new() }];
    for _ in 0..12 {
        let (index, operation) =
            (choices.random_range(0..beams.len()), choices.random_range(0..12));
        let beam = &mut beams[index];
        note(format_args!("operation {operation} on beam {index}, at {:?}", beam.tokens));
        match operation {
            0..5 => request.advance(beam, choices)?,
            5 | 6 => {
                let count = choices.random_range(0..=beam.tokens.len().min(5) + 1);
                let kept = beam.tokens.len().checked_sub(count);
                assert_eq!(beam.matcher.rollback(count).is_ok(), kept.is_some());
                beam.tokens.truncate(kept.unwrap_or(usize::MAX));
            }
            7 => {
                let fork = Beam { matcher: beam.matcher.fork(), tokens: beam.tokens.clone() };
                beams.push(fork);
            }
            8 => request.check_tree(beam, choices)?,
            9 => request.check_forced(beam)?,
            10 if choices.one_in(4) => {
                beam.matcher.reset();
                beam.tokens.clear();
            }
            _ => request.check(beam)?,
        }
    }
    beams.iter_mut().try_for_each(|beam| request.check(beam))
}

fn bans(
    vocabulary: &Vocabulary,
    stops: &[TokenId],
    choices: &mut Choices,
) -> Result<(Bans, Vec<String>)> {
    let common = ["a", "ab", "aa", "1", "é", "\"a", ",", "null", "b\n", "</"];
    let mut strings = choices.several(0, 2, |choices| choices.one_of(&common).to_owned());
    strings.push(text(choices));
    let tokens = choices.several(0, 2, |choices| choices.random_range(2..vocabulary.size() as u32));
    let tokens = tokens.into_iter().filter(|token| !stops.contains(token));
    let mut list = BanList::new().strings(&strings).tokens(tokens).ignore_case(choices.one_in(4));
    if choices.one_in(3) {
        list =
            list.regex(choices.one_of(&[r"\d{2}", r"(?-u:\b)b(?-u:\b)", "^a", "b$", "[^ -~]+a"]));
    }
    note(format_args!("{list:?}"));
    Ok((list.limits(limits()).compile(vocabulary)?, strings))
}

impl Request {
    /// Without the bans and the budget.
    fn plain(&self, compiled: &CompiledGrammar) -> Result<Matcher> {
        let matcher = compiled.matcher().drop_leading_space(self.drops_space);
        if self.stops.is_empty() { Ok(matcher) } else { matcher.stop_tokens(&self.stops) }
    }

    fn start(&self, compiled: &CompiledGrammar) -> Result<Matcher> {
        let mut matcher = self.plain(compiled)?;
        if let Some((bans, _)) = &self.bans {
            matcher = matcher.ban(bans)?;
        }
        match self.budget {
            Some(budget) => matcher.max_tokens(budget),
            None => Ok(matcher),
        }
    }

    fn replay(&self, tokens: &[TokenId]) -> Result<Matcher> {
        let mut matcher = self.start(&self.replays)?;
        for &token in tokens {
            assert!(matcher.accept_token(token)?, "a replay of {tokens:?} refuses {token}");
        }
        Ok(matcher)
    }

    /// Whether the contract lets a mask fail in this way.
    fn may_end_with(&self, kind: ErrorKind) -> bool {
        kind == ErrorKind::Banned && self.bans.is_some()
            || kind == ErrorKind::NoToken && lacks_a_byte(&self.vocabulary)
    }

    fn allowed(&self, matcher: &mut Matcher) -> Result<Vec<TokenId>> {
        match matcher.mask() {
            Err(error) if self.may_end_with(error.kind()) => Ok(Vec::new()),
            mask => Ok(mask?.allowed().collect()),
        }
    }

    /// Some tokens are accepted with no mask before them.
    fn advance(&self, beam: &mut Beam, choices: &mut Choices) -> Result<()> {
        let mut guide = choices.one_in(3).then(|| beam.matcher.fork());
        for _ in 0..choices.random_range(1..6) {
            let allowed = self.allowed(guide.as_mut().unwrap_or(&mut beam.matcher))?;
            if allowed.is_empty() || beam.matcher.is_finished() {
                break;
            }
            let token = match choices.one_in(6) {
                true => choices.random_range(0..self.vocabulary.size() as TokenId + 2),
                false => pick(&allowed, &self.vocabulary, choices),
            };
            let text = self.vocabulary.text(token).unwrap_or_default();
            note(format_args!("token {token} \"{}\"", text.escape_ascii()));
            let is_accepted = beam.matcher.accept_token(token)?;
            assert_eq!(is_accepted, allowed.contains(&token), "accepted, and in the mask");
            beam.tokens.extend(is_accepted.then_some(token));
            if let Some(guide) = &mut guide {
                assert_eq!(guide.accept_token(token)?, is_accepted);
            }
        }
        Ok(())
    }

    fn check(&self, Beam { matcher, tokens }: &mut Beam) -> Result<()> {
        let mut fresh = self.replay(tokens)?;
        assert_eq!(self.allowed(matcher)?, self.allowed(&mut fresh)?, "after {tokens:?}");
        let facts = |matcher: &mut Matcher| {
            let ends = (matcher.is_complete(), matcher.is_finished());
            (matcher.accepted_tokens(), ends, matcher.budget_shaped())
        };
        assert_eq!(facts(matcher), facts(&mut fresh), "after {tokens:?}");
        assert!(matcher.is_finished() || self.budget.is_none_or(|budget| tokens.len() < budget));

        let mut plain = self.plain(&self.replays)?;
        assert_eq!(plain.count_allowed(tokens)?, tokens.len(), "bans and budgets only subtract");
        let texts = tokens.iter().filter(|token| !self.stops.contains(token));
        let texts = texts.map(|&token| self.vocabulary.text(token).unwrap_or(b"\0"));
        let text = Vec::from_iter(texts.flatten().copied());
        let text = text.strip_prefix(b" ").filter(|_| self.drops_space).unwrap_or(&text);
        let text = String::from_utf8_lossy(text);
        for banned in self.bans.iter().flat_map(|(_, strings)| strings) {
            assert!(!text.contains(banned), "{text:?} holds {banned:?}");
        }
        Ok(())
    }

    /// A tree of drafts, and the chain that leads to its last node.
    fn check_tree(&self, beam: &mut Beam, choices: &mut Choices) -> Result<()> {
        let (mut tokens, mut parents) = (Vec::new(), Vec::new());
        // For each row, the draft that leads to it and the tokens that are then allowed.
        let mut rows = vec![(Vec::new(), self.allowed(&mut self.replay(&beam.tokens)?)?)];
        for node in 0..choices.random_range(1..5) {
            let row = choices.random_range(0..=node);
            let (draft, allowed): &(Vec<_>, Vec<_>) = &rows[row];
            let token = match allowed.is_empty() || choices.one_in(5) {
                true => choices.random_range(0..self.vocabulary.size() as TokenId),
                false => pick(allowed, &self.vocabulary, choices),
            };
            let draft = [&draft[..], &[token]].concat();
            let after = match allowed.contains(&token) {
                true => self.allowed(&mut self.replay(&[&beam.tokens[..], &draft].concat())?)?,
                false => Vec::new(),
            };
            tokens.push(token);
            parents.push(row.checked_sub(1));
            rows.push((draft, after));
        }
        note(format_args!("tree {tokens:?} under {parents:?}"));
        let width = self.vocabulary.mask_words() + 1;
        let ones = |row: &[u32]| {
            let ids = 0..32 * width as TokenId;
            Vec::from_iter(ids.filter(|&id| row[id as usize / 32] >> (id % 32) & 1 == 1))
        };
        let mut masks = vec![u32::MAX; width * rows.len()];
        match beam.matcher.fill_tree_masks(&tokens, &parents, &mut masks) {
            Err(error) if self.may_end_with(error.kind()) => return Ok(()),
            filled => drop(filled?),
        }
        for (mask, (draft, allowed)) in masks.chunks(width).zip(&rows) {
            assert_eq!(&ones(mask), allowed, "after the draft {draft:?}");
        }
        let (draft, allowed) = &rows[tokens.len()];
        let mut masks = vec![u32::MAX; width * (draft.len() + 1)];
        let count = beam.matcher.fill_draft_masks(draft, &mut masks)?;
        assert_eq!(count, beam.matcher.count_allowed(draft)?);
        assert_eq!(&ones(&masks[width * draft.len()..]), allowed, "after the chain {draft:?}");
        Ok(())
    }

    fn check_forced(&self, Beam { matcher, tokens }: &mut Beam) -> Result<()> {
        let (bytes, forced) = (matcher.forced_bytes()?, matcher.forced_tokens()?);
        let mut fresh = self.replay(tokens)?;
        assert_eq!((&bytes, &forced), (&fresh.forced_bytes()?, &fresh.forced_tokens()?));
        let drops_space = self.drops_space && tokens.is_empty();
        if !bytes.is_empty() && !drops_space {
            for token in self.allowed(&mut fresh)? {
                let text = self.vocabulary.text(token).expect("only text can follow");
                assert!(text.starts_with(&bytes) || bytes.starts_with(text), "token {token}");
            }
        }
        for &token in forced.iter().take(20) {
            assert!(matcher.accept_token(token)?, "forced token {token} is refused");
            tokens.push(token);
        }
        Ok(())
    }
}
