//! Grammars and bans that are ready for one vocabulary.

use maskwright::{BanList, Limits, MatcherOptions, TokenId};
use pyo3::prelude::*;

use crate::cancellation::interruptible;
use crate::errors::detached;
use crate::matcher::Matcher;
use crate::numbers::{optional, token_ids};
use crate::options::read_limits;
use crate::parser::Parser;
use crate::vocabulary::Vocabulary;

#[pyclass(frozen, module = "maskwright._native")]
pub struct CompiledGrammar(pub maskwright::CompiledGrammar);

#[pymethods]
impl CompiledGrammar {
    /// `vocabulary` is Python's own object, which the matcher hands back.
    fn matcher(
        &self,
        vocabulary: Bound<'_, PyAny>,
        max_tokens: Option<&Bound<'_, PyAny>>,
        bans: Option<&Bans>,
        #[pyo3(from_py_with = token_ids)] stop_tokens: Vec<TokenId>,
        drop_leading_space: bool,
        end_repetition: bool,
    ) -> PyResult<Matcher> {
        let mut options = MatcherOptions::new()
            .drop_leading_space(drop_leading_space)
            .stop_tokens(&stop_tokens)
            .end_repetition(end_repetition);
        if let Some(bans) = bans {
            options = options.bans(bans.0.clone());
        }
        if let Some(tokens) = optional(max_tokens, "max_tokens")? {
            options = options.max_tokens(tokens);
        }
        let matcher = interruptible(vocabulary.py(), || self.0.matcher_with(&options))?;
        Ok(Matcher::new(matcher, vocabulary.unbind()))
    }

    fn parser(
        &self,
        py: Python<'_>,
        #[pyo3(from_py_with = token_ids)] stop_tokens: Vec<TokenId>,
        drop_leading_space: bool,
    ) -> PyResult<Parser> {
        let options =
            MatcherOptions::new().drop_leading_space(drop_leading_space).stop_tokens(&stop_tokens);
        interruptible(py, || self.0.parser_with(&options)).map(Parser::new)
    }

    fn precompute(&self, py: Python<'_>) -> PyResult<()> {
        interruptible(py, || self.0.precompute())
    }

    fn memory_bytes(&self, py: Python<'_>) -> PyResult<usize> {
        detached(py, || Ok(self.0.memory_bytes()))
    }
}

#[pyclass(frozen, module = "maskwright._native")]
pub struct Bans(pub maskwright::Bans);

#[pymethods]
impl Bans {
    #[new]
    fn new(
        py: Python<'_>,
        vocabulary: &Vocabulary,
        #[pyo3(from_py_with = token_ids)] tokens: Vec<TokenId>,
        strings: Vec<String>,
        regexes: Vec<String>,
        ignore_case: bool,
        #[pyo3(from_py_with = read_limits)] limits: Limits,
    ) -> PyResult<Self> {
        let list = regexes.into_iter().fold(BanList::new(), BanList::regex);
        let list = list.tokens(tokens).strings(strings).ignore_case(ignore_case).limits(limits);
        interruptible(py, || list.compile(&vocabulary.0)).map(Self)
    }
}
