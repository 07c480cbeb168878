//! Works out the answers that the memo lacks.

use super::guest::GuestWalk;
use super::memo::{Answer, Cuts, Memo, Question, words_of};
use super::text::TextWalk;
use super::words::Words;
use super::{Found, Masks};
use crate::automata::regular::{Encoding, Language};
use crate::engine::cfg::stacks::Seen;
use crate::engine::cfg::thread::{InText, Position};
use crate::engine::masks::{Staying, TokenReader, classes};
use crate::engine::recognizer::Checkpoint;
use crate::error::Result;
use crate::support::stack::deeper;
use crate::support::{ByteSet, work};
use crate::syntax::rules::network::{Move, Next, StateId, Symbol, Terminal, VetoId};
use crate::vocab::{NodeId, Trie, bits};

/// The work of one answer, beyond its walks and lists.
const ANSWER_WORK: usize = 32;
/// This many cuts are quicker to sift again than to look up.
const FEW_CUTS: usize = 64;

/// One of the answers whose union is that for the rest of a rule.
pub(super) struct Piece {
    pub answer: Answer,
    pub source: Source,
}

/// Where the tokens of a piece end.
pub(super) enum Source {
    /// In a terminal that begins in the state.
    Terminal(Symbol),
    /// In the rest of a rule that goes on at these cuts, from the target of this move.
    Move(Move, Cuts),
}

pub(super) struct AnswerSolver<'a> {
    pub masks: &'a Masks,
    pub memo: &'a Memo,
    words: Words,
}

impl<'a> AnswerSolver<'a> {
    #[inline]
    pub fn new(masks: &'a Masks, memo: &'a Memo) -> Self {
        AnswerSolver { masks, memo, words: Words::default() }
    }

    #[inline]
    pub fn ask(&mut self, question: Question) -> Result<Answer> {
        self.memo.answer(&question).map_or_else(|| self.solve(question), Ok)
    }

    /// The rest of a literal or a text, with a cut at the front if it can end here.
    #[inline]
    pub fn within(&mut self, symbol: Symbol, at: Position) -> Result<Answer> {
        let terminal = self.masks.shared.network.terminal(symbol);
        let (is_complete, veto) =
            (at.is_complete(terminal), self.masks.shared.network.veto(symbol));
        let at = match (at, terminal) {
            (Position::Done, _) => {
                return Ok(Answer { exits: Cuts::FRONT.with_veto(veto), ..Answer::default() });
            }
            (Position::Text(mut at), Terminal::Text { language, .. }) => {
                at.state = language.canonical(at.state, self.masks.subtrees.longest);
                at.tokens_left = at.tokens_left.min(1);
                Position::Text(at)
            }
            _ => at,
        };
        let answer = self.ask(Question::Within(symbol, at))?;
        Ok(Answer { exits: answer.exits.with_front(is_complete).with_veto(veto), ..answer })
    }

    #[cold]
    fn solve(&mut self, question: Question) -> Result<Answer> {
        let bytes = self.memo.bytes();
        let answer = deeper(|| match question {
            Question::Within(symbol, at) => self.rest_of_terminal(symbol, at),
            Question::Terminal(symbol, Cuts::FRONT) => self.terminal_at_front(symbol),
            Question::Terminal(symbol, cuts) if cuts.has_front() => {
                self.vetoed(symbol, cuts.veto())
            }
            Question::Terminal(symbol, cuts) => self.terminal_inside(symbol, cuts),
            Question::From(state, cuts) => self.rest_of_rule(state, None, cuts),
            Question::After(state, symbol, cuts) => self.rest_of_rule(state, Some(symbol), cuts),
            Question::Union(_)
            | Question::Before(..)
            | Question::ShortestEndings(_)
            | Question::LongestRest(..)
            | Question::ShortestRests(_) => unreachable!("their askers answer them"),
        })?;
        let is_leaf = matches!(question, Question::Within(..) | Question::Terminal(..));
        let stored = if is_leaf { self.memo.bytes() - bytes } else { 0 };
        work::spend(ANSWER_WORK + stored / 16)?;
        self.memo.remember(question, answer);
        Ok(answer)
    }

    fn trie(&self) -> &'a Trie {
        self.masks.shared.vocabulary.trie()
    }

    /// The cuts that are at the front, or before one of `bytes`.
    fn before(&mut self, cuts: Cuts, bytes: &ByteSet) -> Result<Cuts> {
        let (memo, trie, labels) = (self.memo, self.trie(), self.memo.labels(cuts));
        let (nodes, unwanted) = (memo.nodes(cuts), labels.without(*bytes));
        if unwanted == ByteSet::EMPTY {
            return Ok(cuts);
        }
        let sift = || {
            work::spend(nodes.len() / 8)?;
            let fits = |node: &NodeId| bytes.contains(trie.label(*node));
            Ok(memo.cuts(&Vec::from_iter(nodes.iter().copied().filter(fits))))
        };
        let kept = if unwanted == labels {
            Cuts::NONE
        } else if nodes.len() <= FEW_CUTS {
            sift()?
        } else {
            let question =
                Question::Before(cuts.with_front(false), memo.intern(&words_of(unwanted)));
            match memo.answer(&question) {
                Some(known) => known.exits,
                None => sift().inspect(|&exits| {
                    memo.remember(question, Answer { exits, ..Answer::default() })
                })?,
            }
        };
        Ok(kept.with_front(cuts.has_front()).with_veto(cuts.veto()))
    }

    fn rest_of_rule(
        &mut self,
        state: StateId,
        after: Option<Symbol>,
        cuts: Cuts,
    ) -> Result<Answer> {
        let (pieces, bytes) = (self.pieces(state, after, cuts)?, self.memo.bytes());
        let (tokens, exits) = pieces.iter().map(|it| (it.answer.tokens, it.answer.exits)).unzip();
        let tokens = self.memo.unite(tokens, &mut self.words);
        let answer = Answer { tokens, exits: self.memo.unite_cuts(exits) };
        work::spend((self.memo.bytes() - bytes) / 16)?;
        Ok(answer)
    }

    /// What the rest of a rule is made of: from `state`, or `after` a symbol that began there.
    pub fn pieces(
        &mut self,
        state: StateId,
        after: Option<Symbol>,
        cuts: Cuts,
    ) -> Result<Vec<Piece>> {
        if let Some(symbol) = after {
            return self.after(state, vec![(symbol, cuts)], Vec::new());
        }
        let network = &*self.masks.shared.network;
        let (mut pieces, mut completed, labels) = (Vec::new(), Vec::new(), self.memo.labels(cuts));
        let terminals = &network.expansion(state).terminals;
        work::spend(terminals.len())?;
        for &symbol in terminals {
            let fits = network.first(symbol).bytes.0.iter().zip(labels.0).any(|(a, b)| a & b != 0);
            let front = cuts.has_front().then(|| self.front_of(symbol, cuts.veto())).flatten();
            for start in front.into_iter().chain(fits.then_some(cuts.with_front(false))) {
                let Answer { tokens, exits } = self.ask(Question::Terminal(symbol, start))?;
                let answer = Answer { tokens, exits: Cuts::NONE };
                pieces.push(Piece { answer, source: Source::Terminal(symbol) });
                completed.extend((exits != Cuts::NONE).then_some((symbol, exits)));
            }
        }
        self.after(state, completed, pieces)
    }

    /// Adds to `pieces` the rest of a rule, after each of some symbols that began in `state`.
    fn after(
        &mut self,
        state: StateId,
        mut completed: Vec<(Symbol, Cuts)>,
        mut pieces: Vec<Piece>,
    ) -> Result<Vec<Piece>> {
        let (network, mut seen) = (&*self.masks.shared.network, Seen::default());
        while let Some((symbol, cuts)) = completed.pop() {
            for step in network.expansion(state).on(symbol) {
                work::spend(4)?;
                let target = network.state(step.target);
                let goes_on =
                    target.first.bytes != ByteSet::EMPTY || target.first.contains(Next::Token);
                let inside =
                    if goes_on { self.before(cuts, &target.first.bytes)? } else { Cuts::NONE };
                let Answer { tokens, mut exits } = match inside {
                    Cuts::NONE => Answer::default(),
                    _ => self.ask(Question::From(step.target, inside))?,
                };
                if target.ends {
                    let at_once = self.before(cuts, &network.follow(target.rule).bytes)?;
                    exits = self.memo.unite_cuts(vec![exits, at_once]);
                }
                if step.is_call && exits != Cuts::NONE && seen.insert((target.rule, exits)) {
                    completed.push((target.rule, exits));
                }
                let answer =
                    Answer { tokens, exits: if step.is_call { Cuts::NONE } else { exits } };
                pieces.push(Piece { answer, source: Source::Move(*step, inside) });
            }
        }
        Ok(pieces)
    }

    /// The cut at the front as a terminal sees it: without the veto, if that makes no difference.
    fn front_of(&self, symbol: Symbol, veto: VetoId) -> Option<Cuts> {
        let network = &*self.masks.shared.network;
        let first = network.first(symbol);
        match first.bytes.without(*network.vetoed(veto)) {
            left if left == first.bytes => Some(Cuts::FRONT),
            ByteSet::EMPTY if !first.contains(Next::Token) => None,
            _ => Some(Cuts::FRONT.with_veto(veto)),
        }
    }

    /// A terminal from the front of each token that does not begin with a byte of `veto`.
    fn vetoed(&mut self, symbol: Symbol, veto: VetoId) -> Result<Answer> {
        let (shared, trie) = (&self.masks.shared, self.trie());
        let Answer { tokens, exits } = self.ask(Question::Terminal(symbol, Cuts::FRONT))?;
        let mut mask = vec![0; shared.vocabulary.mask_words()];
        self.memo.write(&[tokens], false, &mut Vec::new(), &mut mask);
        let mut cuts = self.memo.nodes(exits).to_vec();
        let firsts =
            shared.network.vetoed(veto).iter().filter_map(|byte| trie.child(Trie::ROOT, byte));
        for below in firsts.map(|first| trie.subtree(first)) {
            work::spend((below.len() + cuts.len()) / 16)?;
            bits::clear_all(&mut mask, trie.tokens(below.clone()));
            cuts.retain(|&cut| !below.contains(&trie.subtree(cut).start));
        }
        Ok(Answer { tokens: self.memo.of_mask(&mask), exits: self.memo.cuts(&cuts) })
    }

    fn terminal_at_front(&mut self, symbol: Symbol) -> Result<Answer> {
        let shared = &self.masks.shared;
        match shared.network.terminal(symbol) {
            &Terminal::Tokens(set) => Ok(Answer {
                tokens: self.memo.of_mask(&shared.token_masks[set as usize]),
                exits: Cuts::NONE,
            }),
            &Terminal::Guest(source) => {
                let (mut guest, mut found) = (shared.guest(source), Found::default());
                let mut mask = vec![0; shared.vocabulary.mask_words()];
                guest.fill(Checkpoint::START, &mut mask);
                self.masks
                    .guest_walk(symbol, &mut *guest, &mut found)
                    .exits(Checkpoint::START, self.memo);
                work::take_failure()?;
                self.with_mask(found, mask)
            }
            terminal => match Position::start(terminal) {
                Some(start) => self
                    .within(symbol, start)
                    .map(|answer| Answer { exits: answer.exits.with_front(false), ..answer }),
                None => Ok(Answer::default()),
            },
        }
    }

    fn terminal_inside(&mut self, symbol: Symbol, cuts: Cuts) -> Result<Answer> {
        let shared = &self.masks.shared;
        let fitting = self.before(cuts, &shared.network.first(symbol).bytes)?;
        if fitting != cuts {
            return self.ask(Question::Terminal(symbol, fitting));
        }
        let (nodes, mut found) = (self.memo.nodes(cuts).iter().copied(), Found::default());
        let terminal = shared.network.terminal(symbol);
        match (terminal, Position::start(terminal)) {
            (Terminal::Literal(text), _) => {
                nodes.for_each(|node| self.literal(symbol, Some(node), &text[1..], &mut found))
            }
            (Terminal::Text { language, .. }, Some(Position::Text(start))) => {
                let mut walk = self.text_walk(symbol, language, true);
                nodes.for_each(|node| _ = walk.enter(node, start, 0, 1));
                found = walk.found;
            }
            (&Terminal::Guest(source), _) => {
                let mut guest = shared.guest(source);
                let mut walk: GuestWalk = self.masks.guest_walk(symbol, &mut *guest, &mut found);
                nodes.for_each(|node| walk.enter(node, Checkpoint::START, None, 1));
                work::take_failure()?;
            }
            _ => {}
        }
        self.finish(found)
    }

    fn rest_of_terminal(&mut self, symbol: Symbol, at: Position) -> Result<Answer> {
        let mut found = Found::default();
        match (self.masks.shared.network.terminal(symbol), at) {
            (Terminal::Literal(text), Position::Literal(offset)) => {
                if let [first, rest @ ..] = &text[offset..] {
                    self.literal(symbol, self.trie().child(Trie::ROOT, *first), rest, &mut found);
                }
            }
            (Terminal::Text { language, .. }, Position::Text(at)) => {
                return self.rest_of_text(symbol, language, at);
            }
            _ => {}
        }
        self.finish(found)
    }

    fn rest_of_text(
        &mut self,
        symbol: Symbol,
        language: &'a Language,
        at: InText,
    ) -> Result<Answer> {
        let vocabulary = &self.masks.shared.vocabulary;
        let reader = TokenReader { vocabulary, language, encoding: Encoding::Utf8 };
        // The walk for the cuts passes most tokens of a narrow text anyway.
        let collects = at.tokens_left == 0 || !reader.takes_any_word(at.state, at.partial());
        let mut walk = self.text_walk(symbol, language, collects);
        walk.children(Trie::ROOT, at, 0, 0);
        if collects {
            return self.finish(walk.found);
        }
        let mut mask = vec![0; vocabulary.mask_words()];
        self.masks.texts.fill_utf8(vocabulary, language, (at.state, at.partial()), &mut mask);
        self.with_mask(walk.found, mask)
    }

    /// Follows the `rest` of a literal from the node that its last byte led to.
    fn literal(&self, symbol: Symbol, mut node: Option<NodeId>, rest: &[u8], found: &mut Found) {
        let (trie, follow, mut rest) =
            (self.trie(), self.masks.shared.network.follow(symbol), rest.iter());
        while let Some(at) = node {
            found.steps += 1;
            found.tokens.push(trie.own(at));
            let Some(&byte) = rest.next() else {
                let follows = |&child: &NodeId| follow.bytes.contains(trie.label(child));
                return found.cuts.extend(trie.children(at).filter(follows));
            };
            node = trie.child(at, byte);
        }
    }

    fn text_walk(&self, symbol: Symbol, language: &'a Language, collects: bool) -> TextWalk<'a> {
        let follow = self.masks.shared.network.follow(symbol).bytes;
        let overlaps = &self.masks.overlaps[symbol.index()];
        TextWalk {
            trie: self.trie(),
            subtrees: &self.masks.subtrees,
            language,
            follow,
            follow_classes: if collects { 0 } else { classes::of_bytes(follow) },
            opened_by: &self.masks.opened_by,
            collects,
            staying: Staying::new(&self.masks.subtrees, language, overlaps, Encoding::Utf8),
            found: Found::default(),
        }
    }

    fn finish(&mut self, mut found: Found) -> Result<Answer> {
        let tokens = self.memo.of_runs(&found.tokens, &self.masks.shared.reserved, &mut self.words);
        work::spend(found.tokens.count() / 32)?;
        Ok(Answer { tokens, exits: self.exits(&mut found)? })
    }

    fn with_mask(&mut self, mut found: Found, mut mask: Vec<u32>) -> Result<Answer> {
        bits::clear_all(&mut mask, &self.masks.shared.reserved);
        work::spend(mask.len() / 16)?;
        Ok(Answer { tokens: self.memo.of_mask(&mask), exits: self.exits(&mut found)? })
    }

    /// Takes the cuts out of `found`.
    pub fn exits(&mut self, found: &mut Found) -> Result<Cuts> {
        found.cuts.sort_unstable();
        found.cuts.dedup();
        let cuts = self.memo.cuts(&found.cuts);
        found.cuts.clear();
        work::spend(std::mem::take(&mut found.steps) / 4)?;
        Ok(cuts)
    }
}
