//! Grammars whose language is chosen at run time.

use crate::error::Result;
use crate::grammar::Grammar;
use crate::options::GrammarOptions;

/// The language that a grammar's text is written in.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
#[non_exhaustive]
pub enum GrammarKind {
    /// As for [`Grammar::from_json_schema`].
    JsonSchema,
    /// As for [`Grammar::from_regex`].
    Regex,
    /// As for [`Grammar::from_gbnf`].
    Gbnf,
    /// As for [`Grammar::from_lark`].
    Lark,
    /// As for [`Grammar::from_structural_tag`].
    StructuralTag,
}

impl Grammar {
    /// A grammar whose kind is known only at run time.
    pub fn from_text(kind: GrammarKind, text: &str, options: &GrammarOptions) -> Result<Self> {
        match kind {
            GrammarKind::JsonSchema => Self::from_json_schema_with(text, options),
            GrammarKind::Regex => Self::from_regex_with(text, options),
            GrammarKind::Gbnf => Self::from_gbnf_with(text, options),
            GrammarKind::Lark => Self::from_lark_with(text, options),
            GrammarKind::StructuralTag => Self::from_structural_tag_with(text, options),
        }
    }
}
