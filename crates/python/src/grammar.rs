//! Grammars, and the other things that are built once and shared.

use maskwright::{BanList, Grammar as Engine, Limits, TokenId};
use pyo3::prelude::*;

use crate::errors::{PlaceFields, detached, guarded, place_fields};
use crate::matcher::Matcher;
use crate::numbers::{natural, optional, token_ids};
use crate::options::{Options, Turn, read_kind, read_limits};
use crate::vocabulary::Vocabulary;

#[pyclass(frozen, module = "maskwright._native")]
pub struct Grammar(pub Engine);

fn parts(grammars: &[PyRef<Grammar>]) -> Vec<Engine> {
    grammars.iter().map(|grammar| grammar.0.clone()).collect()
}

#[pymethods]
impl Grammar {
    #[staticmethod]
    fn text(py: Python<'_>, kind: &str, text: &str, options: &Options) -> PyResult<Self> {
        let kind = read_kind(kind)?;
        detached(py, || Engine::from_text(kind, text, &options.0)).map(Self)
    }

    #[staticmethod]
    fn choices(py: Python<'_>, texts: Vec<String>, options: &Options) -> PyResult<Self> {
        detached(py, || Engine::from_choices_with(texts, &options.0)).map(Self)
    }

    #[staticmethod]
    fn tools(
        py: Python<'_>,
        list: &str,
        format: &ToolFormat,
        turn: Turn,
        options: &Options,
    ) -> PyResult<Self> {
        let tools = turn.with_list(list)?;
        detached(py, || Engine::from_tools_with(&tools, &format.0, &options.0)).map(Self)
    }

    #[staticmethod]
    fn literal(py: Python<'_>, text: &str) -> PyResult<Self> {
        detached(py, || Ok(Engine::literal(text))).map(Self)
    }

    #[staticmethod]
    fn control_token(py: Python<'_>, name: &str) -> PyResult<Self> {
        detached(py, || Ok(Engine::control_token(name))).map(Self)
    }

    #[staticmethod]
    fn text_until(py: Python<'_>, marker: &str) -> PyResult<Self> {
        detached(py, || Engine::text_until(marker)).map(Self)
    }

    #[staticmethod]
    fn triggered(py: Python<'_>, triggers: Vec<String>, rests: Vec<PyRef<Self>>) -> PyResult<Self> {
        let spans = triggers.into_iter().zip(parts(&rests));
        detached(py, || Engine::triggered(spans)).map(Self)
    }

    #[staticmethod]
    fn sequence(py: Python<'_>, grammars: Vec<PyRef<Self>>) -> PyResult<Self> {
        let grammars = parts(&grammars);
        detached(py, || Engine::sequence(grammars)).map(Self)
    }

    #[staticmethod]
    fn choice(py: Python<'_>, grammars: Vec<PyRef<Self>>) -> PyResult<Self> {
        let grammars = parts(&grammars);
        detached(py, || Engine::choice(grammars)).map(Self)
    }

    fn repeat(&self, min: &Bound<'_, PyAny>, max: Option<&Bound<'_, PyAny>>) -> PyResult<Self> {
        let (py, min, max) = (min.py(), natural(min, "min")?, optional(max, "max")?);
        detached(py, || self.0.repeat(min, max)).map(Self)
    }

    fn intersection(&self, py: Python<'_>, other: &Self) -> PyResult<Self> {
        detached(py, || self.0.intersection(&other.0)).map(Self)
    }

    fn complement(&self, py: Python<'_>) -> PyResult<Self> {
        detached(py, || self.0.complement()).map(Self)
    }

    fn warnings(&self, py: Python<'_>) -> PyResult<Vec<(PlaceFields, String)>> {
        let warnings = detached(py, || Ok(self.0.warnings()))?;
        Ok(warnings.iter().map(|one| (place_fields(one.place()), one.cause().into())).collect())
    }

    fn compile(&self, py: Python<'_>, vocabulary: &Vocabulary) -> PyResult<CompiledGrammar> {
        detached(py, || self.0.compile(&vocabulary.0)).map(CompiledGrammar)
    }
}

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
    ) -> PyResult<Matcher> {
        let mut matcher = guarded(|| {
            let mut matcher = self.0.matcher().drop_leading_space(drop_leading_space);
            if !stop_tokens.is_empty() {
                matcher = matcher.stop_tokens(&stop_tokens)?;
            }
            bans.into_iter().try_fold(matcher, |matcher, bans| matcher.ban(&bans.0))
        })?;
        if let Some(tokens) = optional(max_tokens, "max_tokens")? {
            matcher = detached(vocabulary.py(), || matcher.max_tokens(tokens))?;
        }
        Ok(Matcher::new(matcher, vocabulary.unbind()))
    }

    fn precompute(&self, py: Python<'_>) -> PyResult<()> {
        detached(py, || self.0.precompute())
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
        detached(py, || list.compile(&vocabulary.0)).map(Self)
    }
}

#[pyclass(frozen, module = "maskwright._native")]
pub struct ToolFormat(pub maskwright::ToolFormat);

#[pymethods]
impl ToolFormat {
    #[staticmethod]
    fn names() -> Vec<&'static str> {
        maskwright::ToolFormat::names().collect()
    }

    #[staticmethod]
    fn named(name: &str) -> PyResult<Self> {
        Ok(Self(guarded(|| maskwright::ToolFormat::named(name))?))
    }

    #[staticmethod]
    fn from_json(text: &str) -> PyResult<Self> {
        Ok(Self(guarded(|| maskwright::ToolFormat::from_json(text))?))
    }
}

#[pyclass(frozen, module = "maskwright._native")]
pub struct Quotes(pub maskwright::Quotes);

#[pymethods]
impl Quotes {
    #[new]
    fn new(
        py: Python<'_>,
        document: &str,
        regex: Option<&str>,
        #[pyo3(from_py_with = read_limits)] limits: Limits,
    ) -> PyResult<Self> {
        detached(py, || maskwright::Quotes::with_limits(document, regex, &limits)).map(Self)
    }

    fn grammar(&self) -> Grammar {
        Grammar(self.0.grammar().clone())
    }

    fn has(&self, quote: &str) -> PyResult<bool> {
        Ok(guarded(|| Ok(self.0.locate(quote).is_some()))?)
    }
}

#[pyclass(frozen, module = "maskwright._native")]
pub struct Pattern(maskwright::Pattern);

type Groups = Vec<(String, Option<String>)>;

#[pymethods]
impl Pattern {
    #[new]
    fn new(
        py: Python<'_>,
        regex: &str,
        #[pyo3(from_py_with = read_limits)] limits: Limits,
    ) -> PyResult<Self> {
        detached(py, || maskwright::Pattern::with_limits(regex, &limits)).map(Self)
    }

    fn groups(&self, py: Python<'_>, text: &str) -> PyResult<Option<Groups>> {
        detached(py, || Ok(self.0.whole_match(text).map(|found| found.groups)))
    }
}
