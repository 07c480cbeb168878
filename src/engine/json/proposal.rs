//! Random ways for a JSON text to go on. They have no whitespace but the style's own.

use super::JsonMachine;
use super::spelling::{Cursor, Expect, JsonReader};
use super::values::Sequel;
use crate::engine::proposal::{CutKind, CutPoint, Proposal, Proposer};

impl Proposer for JsonMachine {
    fn propose(&mut self, at: Cursor, out: &mut Proposal) {
        self.reader().propose(&at, out);
    }

    fn cut_point(&mut self, at: Cursor) -> CutPoint {
        self.reader().cut_point(&at)
    }
}

impl JsonReader<'_> {
    /// Proposes a scalar, a bracket, or a key with the marks around it.
    pub fn propose(&mut self, at: &Cursor, out: &mut Proposal) {
        let (layout, at) = (self.layout, self.after_word(at));
        let gap = layout.rest_of_gap(&at);
        if !gap.is_empty() || !at.partial.is_none() {
            return out.write(gap);
        }
        let mut values = self.values(&at);
        match at.expect {
            Expect::CommaOrClose if at.depth() == 0 => out.is_last = true,
            Expect::Word => {}
            Expect::Colon => out.write(b":"),
            Expect::Value => values.propose_value(out),
            Expect::StringChar => values.propose_rest_of_string(out),
            Expect::ItemOrClose | Expect::CommaOrClose if !values.in_object() => {
                let is_first = at.expect == Expect::ItemOrClose;
                match values.choose_item(is_first, out) {
                    Some(Sequel::Close) => out.write(b"]"),
                    Some(Sequel::More(())) if !is_first => out.write(b","),
                    Some(Sequel::More(())) if values.expect_item(false).is_some() => {
                        values.propose_value(out)
                    }
                    _ => {}
                }
            }
            Expect::KeyChar if values.has_lexeme() => {}
            expect => {
                let may_close = !matches!(expect, Expect::Key | Expect::KeyChar);
                match values.choose_key(may_close, out) {
                    Some(Sequel::Close) => out.write(b"}"),
                    Some(Sequel::More(key)) => {
                        if expect == Expect::CommaOrClose {
                            out.write(b",");
                            out.write(&layout.gaps[0]);
                            out.end_part();
                        }
                        out.write(if expect == Expect::KeyChar { b"" } else { b"\"" });
                        out.write(&key);
                        out.write(b":");
                    }
                    None => {}
                }
            }
        }
    }

    pub fn cut_point(&mut self, at: &Cursor) -> CutPoint {
        let cut_kind = match at.expect {
            _ if !at.partial.is_none() => CutKind::Never,
            Expect::StringChar if self.values(at).has_text() => CutKind::InsideValue,
            Expect::Word if self.values(at).can_end_word() => CutKind::InsideValue,
            Expect::StringChar | Expect::Word | Expect::KeyChar | Expect::Colon => CutKind::Never,
            _ => CutKind::BetweenParts,
        };
        CutPoint { cut_kind, level: at.depth() + u32::from(at.in_string()) }
    }
}
