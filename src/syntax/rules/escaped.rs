//! A grammar whose texts stand between the quotes of a JSON string.
//!
//! Escaping replaces one character at a time, so it is enough to escape the leaves of the rules.

use regex_syntax::hir::{Class, ClassUnicode, Hir};

use super::arena::{Node, Rules};
use super::source::CfgSource;
use crate::automata::regular::{Language, class_of};
use crate::error::{Error, ErrorKind, Result};

impl CfgSource {
    /// Its texts, escaped only where JSON requires it.
    pub fn in_json_string(&self) -> Result<CfgSource> {
        let mut rules = Rules::new();
        let root = self.copy_into(&mut rules, Rules::literal);
        for expr in rules.reachable(root) {
            let text = |language| Node::Text { language, max_tokens: None };
            rules.nodes[expr.index()] = match rules.node(expr) {
                Node::Literal(literal) => Node::Literal(escape(literal).into()),
                Node::Chars(ranges) => {
                    text(Language::from_hir(&spell(&class_of(ranges)), &self.limits)?)
                }
                Node::Text { language, max_tokens: None } => {
                    text(language.respelled(spell, &self.limits)?)
                }
                Node::Vetoing { language, veto } => Node::Vetoing {
                    language: language.respelled(spell, &self.limits)?,
                    veto: *veto,
                },
                Node::Text { .. } | Node::Tokens(_) | Node::Embedded(_) => {
                    let cause = "a JSON string cannot hold a token, a cap in tokens or a `%json`";
                    return Err(Error::new(ErrorKind::Unsupported, cause));
                }
                _ => continue,
            };
        }
        // `rules` still finds its nodes by their old contents, so they move to a new arena.
        let mut escaped = Rules::new();
        let root = rules.copy_into(root, &mut escaped, Rules::literal);
        CfgSource::new(escaped, root, &self.limits)
    }
}

fn escape(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].into()
}

fn spell(chars: &ClassUnicode) -> Hir {
    let mut special = class_of(&[('\0', '\x1f'), ('"', '"'), ('\\', '\\')]);
    special.intersect(chars);
    let mut plain = chars.clone();
    plain.difference(&special);
    let special = special.iter().flat_map(|range| range.start()..=range.end());
    let escapes = special.map(|c| Hir::literal(escape(&c.to_string()).into_bytes()));
    Hir::alternation(escapes.chain([Hir::class(Class::Unicode(plain))]).collect())
}
