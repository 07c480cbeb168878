//! The attributes of a rule, as in `name[lazy, max_tokens=8]: ...`.

use std::sync::Arc;

use super::Builder;
use super::piece::{Piece, Pieces};
use super::syntax::{Definition, Item, Kind};
use crate::automata::regular::Language;
use crate::error::{ErrorKind, Result, Warning};
use crate::syntax::rules::Expr;
use crate::syntax::rules::label::Capture;

#[derive(Default)]
pub(super) struct Attributes<'t> {
    pub is_lazy: bool,
    /// The value of `suffix` or of `stop`.
    pub suffix: Option<Item<'t>>,
    pub is_stop: bool,
    pub max_chars: Option<u64>,
    pub max_tokens: Option<u32>,
    pub capture: Option<Arc<str>>,
    pub stop_capture: Option<Arc<str>>,
}

impl Attributes<'_> {
    /// Whether none of them bears on the rule's texts.
    pub fn is_empty(&self) -> bool {
        !self.is_lazy
            && self.suffix.is_none()
            && self.max_chars.is_none()
            && self.max_tokens.is_none()
    }

    /// Whether the rule ends at the first place where it can. An empty `stop` is end-of-sequence.
    pub fn ends_early(&self) -> bool {
        let is_empty =
            |item: &Item| matches!(&item.kind, Kind::Text { text, .. } if text.is_empty());
        self.is_lazy || self.suffix.as_ref().is_some_and(|suffix| !is_empty(suffix))
    }
}

impl<'t> Builder<'_, 't> {
    /// The texts of a rule with attributes, which is one terminal.
    pub(super) fn with_attributes(&mut self, definition: &Definition<'t>) -> Result<Expr> {
        let Definition { attributes, body, offset, .. } = definition;
        let Attributes { suffix, max_chars, max_tokens, .. } = attributes;
        if let (Kind::Json(schema), Some(most), None, false) =
            (&body.kind, *max_tokens, max_chars, attributes.ends_early())
        {
            self.warn_of_overrun(*offset);
            return self.schema(schema, Some(most), body.offset);
        }
        let mut text = match suffix.as_ref().filter(|_| attributes.ends_early()) {
            None => self.terminal(body)?,
            Some(suffix) => {
                if attributes.is_stop {
                    let cause = "a mask cannot take tokens back, so the text of `stop` stays in the \
                                 output, as that of `suffix` does";
                    self.warn(suffix.offset, |place| Warning::new(place, cause));
                }
                let parts: Vec<Piece> = vec![self.piece(body)?, self.piece(suffix)?];
                self.at(*offset, |pieces| pieces.sequence(parts).and_then(|it| pieces.finish(it)))?
            }
        };
        if attributes.ends_early() {
            text = self.at(*offset, |Pieces { rules, limits }| rules.shortest(text, limits))?;
        }
        if max_tokens.is_some() {
            let all = self.at(*offset, |Pieces { rules, limits }| rules.languages(text, limits))?;
            if !all.iter().all(Language::can_end_anywhere) {
                self.warn_of_overrun(*offset);
            }
        }
        self.at(*offset, |Pieces { rules, limits }| match (max_chars, max_tokens) {
            (None, None) => Ok(text),
            _ => rules.capped(text, *max_chars, *max_tokens, limits),
        })
    }

    /// `text`, which is that of a rule, under the names of the rule's captures.
    pub(super) fn captured(&mut self, definition: &Definition<'t>, text: Expr) -> Result<Expr> {
        let Attributes { capture, stop_capture, suffix, .. } = &definition.attributes;
        if capture.is_none() && stop_capture.is_none() {
            return Ok(text);
        }
        let mut found = capture.clone().map(Capture::Named);
        if let Some(suffix) = suffix {
            let piece = self.piece(suffix)?;
            let language = self.at(suffix.offset, |pieces| {
                let texts = pieces.finish(piece)?;
                pieces.rules.one_language(texts, pieces.limits)
            });
            match language {
                Ok(language) => {
                    found =
                        Some(Capture::Suffixed(language, [capture.clone(), stop_capture.clone()]))
                }
                Err(error) if error.kind() == ErrorKind::Unsupported => {
                    let cause =
                        "this suffix looks at the text before it, so it stays in the capture";
                    self.warn(suffix.offset, |place| Warning::new(place, cause));
                }
                Err(error) => return Err(error),
            }
        }
        Ok(found.map_or(text, |capture| self.rules.captured(&capture, text)))
    }

    fn warn_of_overrun(&mut self, offset: usize) {
        let cause = "this text cannot end after just any token, so it may pass `max_tokens` on its \
                     shortest way to an end";
        self.warn(offset, |place| Warning::new(place, cause));
    }

    /// Whether `next` only writes again the `stop` text of the rule `before`. That is llguidance's way
    /// to keep the text, which is kept here anyway.
    pub(super) fn repeats_stop(&self, before: &Item, next: &Item) -> bool {
        let (Kind::Name(name, _), Kind::Text { text, .. }) = (&before.kind, &next.kind) else {
            return false;
        };
        let stops_at_text = |it: &Definition| match it.attributes.suffix.as_ref().map(|it| &it.kind)
        {
            Some(Kind::Text { text: stop, .. }) => it.attributes.is_stop && stop == text,
            _ => false,
        };
        self.document.definitions.get(name).is_some_and(|all| all.iter().all(stops_at_text))
    }
}
