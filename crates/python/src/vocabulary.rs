//! Vocabularies.

use std::path::PathBuf;

use maskwright::{Token, TokenId};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

use crate::array::Rows;
use crate::errors::detached;
use crate::numbers::{token_id, token_ids, within};

#[pyclass(frozen, module = "maskwright._native")]
pub struct Vocabulary(pub maskwright::Vocabulary);

fn read_token(token: &Bound<'_, PyAny>) -> PyResult<Token> {
    if let Ok(text) = token.cast::<PyBytes>() {
        Ok(Token::Text(text.as_bytes().into()))
    } else if token.is_instance_of::<PyString>() {
        Ok(Token::Control(token.extract()?))
    } else if token.is_none() {
        Ok(Token::Unused)
    } else {
        let found = token.get_type().name()?;
        Err(PyTypeError::new_err(format!("a token must be bytes, str or None, not {found}")))
    }
}

#[pymethods]
impl Vocabulary {
    #[staticmethod]
    fn from_tokens(
        tokens: &Bound<'_, PyAny>,
        #[pyo3(from_py_with = token_ids)] eos: Vec<TokenId>,
        drops_leading_space: bool,
    ) -> PyResult<Self> {
        let listed = tokens.try_iter()?.map(|token| read_token(&token?));
        let listed = listed.collect::<PyResult<Vec<_>>>()?;
        let build = || maskwright::Vocabulary::from_tokens(listed, &eos, drops_leading_space);
        detached(tokens.py(), build).map(Self)
    }

    #[staticmethod]
    fn from_file(
        py: Python<'_>,
        path: PathBuf,
        #[pyo3(from_py_with = token_ids)] eos: Vec<TokenId>,
    ) -> PyResult<Self> {
        detached(py, || maskwright::Vocabulary::from_file(path, &eos)).map(Self)
    }

    #[staticmethod]
    fn from_tokenizer_json(
        py: Python<'_>,
        text: &str,
        #[pyo3(from_py_with = token_ids)] eos: Vec<TokenId>,
    ) -> PyResult<Self> {
        detached(py, || maskwright::Vocabulary::from_tokenizer_json(text, &eos)).map(Self)
    }

    #[staticmethod]
    fn from_tiktoken(
        py: Python<'_>,
        ranks: &str,
        specials: Vec<(String, Bound<'_, PyAny>)>,
        #[pyo3(from_py_with = token_ids)] eos: Vec<TokenId>,
    ) -> PyResult<Self> {
        let specials = specials.iter().map(|(name, id)| Ok((name.as_str(), token_id(id)?)));
        let specials = specials.collect::<PyResult<Vec<_>>>()?;
        detached(py, || maskwright::Vocabulary::from_tiktoken(ranks, &specials, &eos)).map(Self)
    }

    fn size(&self) -> usize {
        self.0.size()
    }

    fn eos_ids(&self) -> &[TokenId] {
        self.0.eos_ids()
    }

    fn fill_eos_bitmask(&self, bitmask: &Bound<'_, PyAny>, row: usize) -> PyResult<()> {
        self.0.fill_eos_mask(Rows::bitmask(bitmask)?.row_mut(row)?);
        Ok(())
    }

    fn drops_leading_space(&self) -> bool {
        self.0.drops_leading_space()
    }

    fn text(&self, #[pyo3(from_py_with = token_id)] token: TokenId) -> PyResult<Option<&[u8]>> {
        Ok(self.0.text(within(token, &self.0)?))
    }

    fn controls(&self) -> Vec<(TokenId, &str)> {
        self.0.controls().collect()
    }

    fn prepare(&self, py: Python<'_>) -> PyResult<()> {
        detached(py, || {
            self.0.prepare();
            Ok(())
        })
    }

    fn set_encoder(&self, encode: Py<PyAny>) {
        self.0.set_encoder(move |text| {
            Python::attach(|py| {
                let encode = encode.bind(py);
                encode.call1((text,)).and_then(|ids| token_ids(&ids)).unwrap_or_else(|error| {
                    // The engine then spells the text itself.
                    error.write_unraisable(py, Some(encode));
                    Vec::new()
                })
            })
        });
    }
}
