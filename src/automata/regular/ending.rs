//! Short ways to end a text that is under way, and how long they can be.

use super::{DEAD, Fed, Language, Partial, TextState, UNBOUNDED};

impl Language {
    /// Whether this is the language of all strings.
    pub fn is_any(&self) -> bool {
        self.bounds_only_length() && self.lengths() == (0, UNBOUNDED)
    }

    /// Whether every prefix of its strings, apart from the empty one, is itself one of its strings.
    pub fn can_end_anywhere(&self) -> bool {
        let table = self.table();
        let mut targets = table.next.iter().filter(|&&target| target != DEAD);
        self.0.window.min <= 1 && targets.all(|&target| table.accepting[target as usize])
    }

    /// Whether any ASCII letters and digits can follow any of its prefixes, and end it.
    pub fn ends_with_any_letters(&self) -> bool {
        /// A larger automaton is not searched.
        const MOST_STATES: usize = 32;
        let (table, (min, max)) = (self.table(), self.lengths());
        let ends = |state: u32| {
            let letters = ('a'..='z').chain('A'..='Z').chain('0'..='9');
            let mut targets = letters.map(|c| table.target(state, table.alphabet.class(c)));
            targets.all(|target| target != DEAD && table.accepting[target as usize])
        };
        let is_small = (1..=MOST_STATES).contains(&table.states());
        self.is_any()
            || (is_small && min <= 1 && max == UNBOUNDED && (0..table.states() as u32).all(ends))
    }

    /// A lower bound on the characters in a completion of `state`.
    pub fn fewest_chars(&self, state: TextState) -> u64 {
        let to_minimum = self.0.window.min.saturating_sub(state.length());
        to_minimum.max(self.0.dfa.shortest[state.node() as usize].into())
    }

    /// Whether `byte` can begin a character that brings the text nearer to an end, from a state in which
    /// it cannot end yet. Each character of a [`shortest_completion`](Self::shortest_completion) does.
    #[cold]
    pub fn hastens_end(&self, state: TextState, byte: u8) -> bool {
        let distance = |state: TextState| self.0.dfa.shortest[state.node() as usize];
        let is_nearer = |to| state.length() < self.0.window.min || distance(to) < distance(state);
        let hastens = |class| self.step_class(state, class).is_some_and(is_nearer);
        let alphabet = &self.table().alphabet;
        !self.is_accepting(state)
            && match Partial::NONE.feed_utf8(byte) {
                Fed::Char(c, _) => hastens(alphabet.class(c)),
                Fed::Pending(partial) => (partial.ranges().into_iter().filter(|(lo, hi)| lo <= hi))
                    .any(|(lo, hi)| alphabet.runs(lo, hi).any(|(.., class)| hastens(class))),
                Fed::Close | Fed::Invalid => false,
            }
    }

    /// An upper bound on the characters in the [`shortest_completion`](Self::shortest_completion)
    /// of any state.
    #[inline]
    pub fn most_chars(&self) -> u64 {
        self.0.window.min.saturating_add(self.0.dfa.farthest.into()).min(self.0.window.max)
    }

    /// The characters that a [`shortest_completion`](Self::shortest_completion) is made of.
    pub fn completion_chars(&self) -> impl Iterator<Item = char> {
        let alphabet = &self.table().alphabet;
        alphabet.samples().into_iter().filter(|&c| self.used_classes()[alphabet.class(c) as usize])
    }

    /// Over the states that one or more characters lead to from `state`: an upper bound on the length
    /// of their [`shortest_completion`](Self::shortest_completion), and each character that those can
    /// have, with each that can follow it.
    pub fn endings_ahead(&self, state: TextState) -> (u64, Vec<(char, Option<char>)>) {
        /// A larger automaton is not searched.
        const MOST_TRANSITIONS: usize = 1 << 15;
        let (table, shortest) = (self.table(), &self.0.dfa.shortest);
        let to_minimum = self.0.window.min.saturating_sub(state.length() + 1);
        if to_minimum == 0 && self.bounds_only_length() {
            return (0, Vec::new());
        } else if to_minimum > 0 || table.next.len() > MOST_TRANSITIONS {
            let most = to_minimum.saturating_add(self.0.dfa.farthest.into());
            let chars = Vec::from_iter(self.completion_chars());
            let pairs = chars.iter().flat_map(|&c| chars.iter().map(move |&next| (c, Some(next))));
            return (most.min(self.most_chars()), pairs.collect());
        }
        let samples = table.alphabet.samples();
        let nearer = |from: u32| {
            let steps = samples.iter().map(|&c| (c, table.target(from, table.alphabet.class(c))));
            let mut steps = steps.filter(|&(_, to)| to != DEAD && shortest[from as usize] > 0);
            steps.find(|&(_, to)| shortest[to as usize] < shortest[from as usize])
        };
        let (mut pending, mut is_seen) = (vec![state.node()], vec![false; table.states()]);
        let (mut most, mut pairs) = (0, Vec::new());
        while let Some(from) = pending.pop() {
            for &to in table.row(from).iter().filter(|&&to| to != DEAD) {
                if !std::mem::replace(&mut is_seen[to as usize], true) {
                    pending.push(to);
                    most = most.max(shortest[to as usize]);
                    pairs
                        .extend(nearer(to).map(|(c, after)| (c, nearer(after).map(|next| next.0))));
                }
            }
        }
        (most.into(), pairs)
    }

    /// Whether some string has a character below `limit`.
    pub fn has_char_below(&self, limit: char) -> bool {
        let mut runs = self.table().alphabet.runs(0, u32::from(limit) - 1);
        runs.any(|(.., class)| self.used_classes()[class as usize])
    }

    /// Appends the rest of a half-read character and a shortest completion, unless `out` would then
    /// be longer than `most_bytes`.
    pub fn end_utf8(
        &self,
        mut state: TextState,
        mut partial: Partial,
        out: &mut Vec<u8>,
        most_bytes: usize,
    ) -> Option<()> {
        while !partial.is_none() {
            let step = |byte| match partial.feed_utf8(byte) {
                Fed::Char(c, _) => Some((byte, self.step(state, c)?, Partial::NONE)),
                Fed::Pending(next) => {
                    self.allows_partial(state, next).then_some((byte, state, next))
                }
                Fed::Close | Fed::Invalid => None,
            };
            let byte;
            (byte, state, partial) = (0x80..=0xbf).find_map(step)?;
            out.push(byte);
        }
        if self.fewest_chars(state) > most_bytes.checked_sub(out.len())? as u64 {
            return None;
        }
        if !self.is_accepting(state) {
            let mut text = String::new();
            self.shortest_completion(state, &mut text);
            out.extend(text.bytes());
        }
        (out.len() <= most_bytes).then_some(())
    }

    /// A key for caches. Two positions have the same key only if the same bytes can follow both.
    #[inline]
    pub fn position_class(&self, state: TextState, partial: Partial) -> [u32; 4] {
        let after = if partial.is_none() { None } else { self.step_partial(state, partial) };
        let rest = if after.is_some() { partial.shape() } else { partial.to_bits() };
        let state = self.canonical(after.unwrap_or(state), u32::MAX).to_bits();
        [state as u32, (state >> 32) as u32, rest, after.is_some().into()]
    }
}
