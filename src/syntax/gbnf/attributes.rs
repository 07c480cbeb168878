//! XGrammar's attributes of a rule, as in `name[lazy, max_tokens=8] ::= ...`.

use std::collections::BTreeMap;

use super::GbnfReader;
use crate::error::Result;
use crate::support::stack::deeper;
use crate::syntax::rules::Expr;
use crate::syntax::rules::label::Capture;

/// These shape what XGrammar captures, and change no mask.
const CAPTURE_COUNTS: [&str; 4] = [
    "capture_hidden_suffix_bytes",
    "capture_hidden_stop_bytes",
    "capture_hidden_body_rule_id",
    "capture_hidden_marker_rule_id",
];

/// The attributes that narrow a rule's texts.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Attributes {
    is_lazy: bool,
    max_chars: Option<u64>,
    max_tokens: Option<u64>,
}

/// The rules that are still to be narrowed, with their offsets. That needs their whole bodies, so
/// it waits until all rules are read.
pub(super) type Narrowings = BTreeMap<Expr, (Attributes, usize)>;

impl GbnfReader<'_> {
    /// The attributes after the name of `rule`, if it has any.
    pub(super) fn attributes(&mut self, rule: &str) -> Result<(Attributes, Option<Capture>)> {
        let (mut attributes, mut capture, mut seen) = (Attributes::default(), None, Vec::new());
        while self.scanner.eat(if seen.is_empty() { "[" } else { "," }) {
            self.scanner.blanks();
            let (offset, key) = (self.scanner.offset, self.word());
            self.scanner.blanks();
            match key {
                _ if seen.contains(&key) => {
                    return Err(self.scanner.invalid(offset, format!("`{key}` is given twice")));
                }
                "lazy" => attributes.is_lazy = true,
                "max_chars" => attributes.max_chars = Some(self.count()?),
                "max_tokens" => attributes.max_tokens = Some(self.count()?),
                "capture" if self.scanner.peek() != Some('=') => capture = Some(rule.into()),
                "capture" | "stop_capture" => {
                    self.scanner.expect("=")?;
                    self.scanner.blanks();
                    let name = self.string()?;
                    if key == "capture" {
                        capture = Some(name.into());
                    }
                }
                _ if CAPTURE_COUNTS.contains(&key) => _ = self.count()?,
                "temperature" => {
                    let cause = "a mask cannot set the `temperature`: give it to the sampler";
                    return Err(self.scanner.unsupported(offset, cause));
                }
                _ => {
                    let cause = format!("`{key}` is not an attribute of a rule");
                    return Err(self.scanner.invalid(offset, cause));
                }
            }
            self.scanner.blanks();
            seen.push(key);
        }
        if !seen.is_empty() {
            self.scanner.expect("]")?;
        }
        Ok((attributes, capture.map(Capture::Named)))
    }

    fn count(&mut self) -> Result<u64> {
        self.scanner.expect("=")?;
        self.scanner.number()?.ok_or_else(|| self.scanner.expected("a count"))
    }

    /// Applies the attributes of the rules that `user` is made of, innermost first.
    pub(super) fn narrow_within(&mut self, user: Expr) -> Result<()> {
        if self.narrowings.is_empty() {
            return Ok(());
        }
        crate::support::work::spend(self.rules.count() / 8)?;
        for rule in self.rules.reachable(user) {
            let Some((attributes, offset)) = self.narrowings.remove(&rule) else { continue };
            let body = self.rules.parts(rule)[0];
            if self.rules.reachable(body).contains(&rule) {
                let cause = "a rule with `lazy`, `max_chars` or `max_tokens` cannot contain itself";
                return Err(self.scanner.unsupported(offset, cause));
            }
            deeper(|| self.narrow_within(body))?;
            let narrowed = self.narrowed(body, attributes).map_err(|error| {
                let cause = format!("with this rule's attributes: {}", error.cause());
                error.with_cause(cause).at(self.scanner.place(offset))
            })?;
            self.rules.define(rule, narrowed);
        }
        Ok(())
    }

    fn narrowed(&mut self, body: Expr, attributes: Attributes) -> Result<Expr> {
        let (rules, limits) = (&mut self.rules, self.scanner.limits);
        // The rule becomes one terminal, so the captures inside it are lost.
        rules.keeps_labels = false;
        let text = rules.without_rules(body);
        rules.keeps_labels = true;
        let mut text = text?;
        if attributes.is_lazy {
            text = rules.shortest(text, limits)?;
        }
        let max_tokens = attributes.max_tokens.map(|most| most.try_into().unwrap_or(u32::MAX));
        rules.capped(text, attributes.max_chars, max_tokens, limits)
    }
}
