//! Reads an output that comes as text.
//!
//! Text has no tokens, so the name of a token that the grammar names stands for that token wherever the
//! grammar takes it. Bytes that may be the beginning of such a name are held until the rest has come.

use super::Parser;
use super::transcript::Source;
use crate::engine::trace::LabelledRules;
use crate::error::{Error, Result};
use crate::support::work;
use crate::vocab::{TokenId, Trie};

/// What a text begins with.
enum Beginning {
    Name(TokenId, usize),
    /// All of it is the beginning of a name.
    Unfinished,
    Other,
}

impl Parser {
    /// Reads the held bytes and `text`. Unless `is_last`, it may hold their end.
    ///
    /// After a refusal it has read all before the refused character, and holds nothing.
    pub(super) fn read_text(&mut self, text: &[u8], is_last: bool) -> Result<Option<Error>> {
        let (rules, start) = (self.rules.clone(), self.tracer.offset());
        let mut joined = std::mem::take(&mut self.held);
        let text = if joined.is_empty() {
            text
        } else {
            joined.extend_from_slice(text);
            &joined
        };
        if self.read_with_names(&rules, text, is_last) {
            return Ok(None);
        }
        work::take_failure()?;
        let (offset, refusal) = self.refusal();
        self.go_back(self.steps())?;
        self.held.clear();
        self.read_with_names(&rules, &text[..offset.saturating_sub(start)], true);
        Ok(Some(refusal))
    }

    fn read_with_names(&mut self, rules: &LabelledRules, mut text: &[u8], is_last: bool) -> bool {
        let names = &rules.spellings().names;
        let firsts = names.labels(names.children(Trie::ROOT));
        // The bytes at the front that are known to begin no name.
        let mut plain = 0;
        loop {
            plain += text[plain..].iter().take_while(|byte| !firsts.contains(byte)).count();
            let run;
            (run, text) = text.split_at(std::mem::take(&mut plain));
            if !run.is_empty() {
                self.transcript.push(run, Source::Text, false);
                if !self.tracer.read_text(rules, run) {
                    return false;
                }
            }
            if text.is_empty() {
                return true;
            }
            match self.beginning(rules, text, is_last) {
                Beginning::Name(token, length) => {
                    let is_text = rules.vocabulary().text(token).is_some();
                    let name;
                    (name, text) = text.split_at(length);
                    self.transcript.push(
                        name,
                        if is_text { Source::Token } else { Source::Control(token) },
                        false,
                    );
                    let is_read = match is_text {
                        true => self.tracer.read_token(rules, token, name),
                        false => self.tracer.read_whole(rules, token, length),
                    };
                    if !is_read {
                        return false;
                    }
                }
                Beginning::Unfinished => {
                    self.held.extend_from_slice(text);
                    return true;
                }
                Beginning::Other => plain = 1,
            }
        }
    }

    /// Only the names of tokens that can come next count. The longest wins.
    fn beginning(&mut self, rules: &LabelledRules, text: &[u8], is_last: bool) -> Beginning {
        let (names, mut node, mut found) = (&rules.spellings().names, Trie::ROOT, Beginning::Other);
        let mut taken = |tokens: &[TokenId]| {
            tokens.iter().copied().find(|&token| self.tracer.takes(rules, token))
        };
        for (length, &byte) in (1..).zip(text) {
            let Some(child) = names.child(node, byte) else { return found };
            node = child;
            if let Some(token) = taken(names.tokens(names.own(node))) {
                found = Beginning::Name(token, length);
            }
        }
        let longer = names.own(node).end..names.subtree(node).end;
        if !is_last && taken(names.tokens(longer)).is_some() {
            Beginning::Unfinished
        } else {
            found
        }
    }
}
