//! Samplers, alone and in batches.

use maskwright::{BatchRow, Distribution, TokenId};
use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyMapping};

use crate::array::{FLOAT32, Rows};
use crate::errors::{argument_error, detached, guarded, whole_batch};
use crate::exclusive::Exclusive;
use crate::matcher::read_matchers;
use crate::numbers::{
    self, items, natural, optional, real, row_index, token_count, token_ids, wrong_type,
};
use crate::threads;

#[pyclass(frozen, module = "maskwright._native")]
pub struct SamplerOptions(pub maskwright::SamplerOptions);

/// Defines a reader for each setting that is a number, since only the reader can name it.
macro_rules! real_settings {
    ($($name:ident),*) => {
        mod read {
            use super::*;
            $(pub fn $name(value: &Bound<'_, PyAny>) -> PyResult<f32> {
                real(value, stringify!($name))
            })*
        }
    };
}

real_settings!(temperature, top_p, min_p, repetition_penalty, frequency_penalty, presence_penalty);

fn read_samplers<'py>(samplers: &Bound<'py, PyAny>) -> PyResult<Vec<Bound<'py, Sampler>>> {
    let read = |one: Bound<'py, PyAny>| {
        one.extract().map_err(|_| wrong_type(&one, "each of samplers", "a Sampler"))
    };
    items(samplers, "samplers", "a list of Samplers")?.map(|one| read(one?)).collect()
}

/// vLLM's clients send -1 for off.
fn read_top_k(value: &Bound<'_, PyAny>) -> PyResult<usize> {
    if value.extract::<i64>().is_ok_and(|k| k == -1) { Ok(0) } else { natural(value, "top_k") }
}

#[pymethods]
impl SamplerOptions {
    #[new]
    #[pyo3(signature = (
        *, temperature=1.0, top_k=0, top_p=1.0, min_p=0.0, logit_bias=None, repetition_penalty=1.0,
        frequency_penalty=0.0, presence_penalty=0.0, seed=None
    ))]
    #[allow(clippy::too_many_arguments)]
    fn new(
        #[pyo3(from_py_with = read::temperature)] temperature: f32,
        #[pyo3(from_py_with = read_top_k)] top_k: usize,
        #[pyo3(from_py_with = read::top_p)] top_p: f32,
        #[pyo3(from_py_with = read::min_p)] min_p: f32,
        logit_bias: Option<&Bound<'_, PyAny>>,
        #[pyo3(from_py_with = read::repetition_penalty)] repetition_penalty: f32,
        #[pyo3(from_py_with = read::frequency_penalty)] frequency_penalty: f32,
        #[pyo3(from_py_with = read::presence_penalty)] presence_penalty: f32,
        seed: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Self> {
        let mut options = maskwright::SamplerOptions::new()
            .temperature(temperature)
            .top_k(top_k)
            .top_p(top_p)
            .min_p(min_p)
            .repetition_penalty(repetition_penalty)
            .frequency_penalty(frequency_penalty)
            .presence_penalty(presence_penalty);
        let biases = logit_bias.map(|given| {
            let wanted = "a dict from token ids to numbers";
            given.cast::<PyMapping>().map_err(|_| wrong_type(given, "logit_bias", wanted))?.items()
        });
        for entry in biases.transpose()?.into_iter().flatten() {
            let (token, bias) = entry.extract()?;
            options = options.logit_bias(numbers::token_id(&token)?, real(&bias, "a bias")?);
        }
        let seed = optional(seed, "seed")?;
        Ok(Self(seed.into_iter().fold(options, maskwright::SamplerOptions::seed)))
    }
}

/// Draws one request's tokens from float32 logits, in which -inf means masked.
///
/// The order is mask, logit bias, penalties, temperature, top-k, top-p, min-p, draw.
/// Only the repetition penalty reads `prompt`.
#[pyclass(frozen, module = "maskwright")]
pub struct Sampler(Exclusive<maskwright::Sampler>);

impl Sampler {
    fn run<T>(
        &self,
        logits: &Bound<'_, PyAny>,
        bitmask: Option<&Bound<'_, PyAny>>,
        row: usize,
        work: impl FnOnce(&mut maskwright::Sampler, &[f32], Option<&[u32]>) -> maskwright::Result<T>,
    ) -> PyResult<T> {
        let logits = Rows::new(logits, "logits", FLOAT32)?;
        if logits.count() != 1 {
            let shape = [logits.count(), logits.width()];
            return Err(argument_error(format!("logits must be one row, but has shape {shape:?}")));
        }
        let bitmask = bitmask.map(Rows::bitmask).transpose()?;
        let mask = bitmask.as_ref().map(|bitmask| bitmask.row(row)).transpose()?;
        let (logits, mut sampler) = (logits.row(0)?, self.0.take()?);
        Ok(guarded(|| work(&mut sampler, logits, mask))?)
    }
}

/// An entry for each of `size` tokens.
fn dense(distribution: &Distribution, size: usize, from_logarithm: fn(f32) -> f32) -> Vec<f32> {
    let mut values = vec![from_logarithm(f32::NEG_INFINITY); size];
    for (token, logarithm) in distribution.log_probabilities() {
        values[token as usize] = from_logarithm(logarithm);
    }
    values
}

#[pymethods]
impl Sampler {
    #[new]
    #[pyo3(
        signature = (*, prompt=None, **settings),
        text_signature = "(*, temperature=1.0, top_k=0, top_p=1.0, min_p=0.0, logit_bias=None, \
            repetition_penalty=1.0, frequency_penalty=0.0, presence_penalty=0.0, seed=None, \
            prompt=None)"
    )]
    fn new(
        py: Python<'_>,
        prompt: Option<&Bound<'_, PyAny>>,
        settings: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Self> {
        let options = py.get_type::<SamplerOptions>().call((), settings)?;
        let options = options.cast::<SamplerOptions>()?.get();
        let prompt = prompt.map(token_ids).transpose()?.unwrap_or_default();
        let sampler = guarded(|| maskwright::Sampler::new(&options.0, &prompt))?;
        Ok(Sampler(Exclusive::new("sampler", sampler)))
    }

    /// Draws a token, from those that a row of `bitmask` allows if one is given.
    ///
    /// The token counts towards penalties once it is passed to `accept`.
    #[pyo3(signature = (logits, bitmask=None, row=0))]
    fn sample(
        &self,
        logits: &Bound<'_, PyAny>,
        bitmask: Option<&Bound<'_, PyAny>>,
        #[pyo3(from_py_with = row_index)] row: usize,
    ) -> PyResult<TokenId> {
        self.run(logits, bitmask, row, maskwright::Sampler::sample)
    }

    /// The probability with which `sample` would draw each token.
    #[pyo3(signature = (logits, bitmask=None, row=0))]
    fn probabilities<'py>(
        &self,
        logits: &Bound<'py, PyAny>,
        bitmask: Option<&Bound<'_, PyAny>>,
        #[pyo3(from_py_with = row_index)] row: usize,
    ) -> PyResult<Bound<'py, PyArray1<f32>>> {
        let values = self.run(logits, bitmask, row, |sampler, logits, mask| {
            Ok(dense(&sampler.distribution(logits, mask)?, logits.len(), f32::exp))
        })?;
        Ok(PyArray1::from_vec(logits.py(), values))
    }

    /// The natural logarithms of `probabilities`.
    #[pyo3(signature = (logits, bitmask=None, row=0))]
    fn log_probabilities<'py>(
        &self,
        logits: &Bound<'py, PyAny>,
        bitmask: Option<&Bound<'_, PyAny>>,
        #[pyo3(from_py_with = row_index)] row: usize,
    ) -> PyResult<Bound<'py, PyArray1<f32>>> {
        let values = self.run(logits, bitmask, row, |sampler, logits, mask| {
            Ok(dense(&sampler.distribution(logits, mask)?, logits.len(), std::convert::identity))
        })?;
        Ok(PyArray1::from_vec(logits.py(), values))
    }

    /// The `count` likeliest tokens with their log-probabilities, likeliest first.
    #[pyo3(signature = (count, logits, bitmask=None, row=0))]
    fn top(
        &self,
        #[pyo3(from_py_with = token_count)] count: usize,
        logits: &Bound<'_, PyAny>,
        bitmask: Option<&Bound<'_, PyAny>>,
        #[pyo3(from_py_with = row_index)] row: usize,
    ) -> PyResult<Vec<(TokenId, f32)>> {
        self.run(logits, bitmask, row, |sampler, logits, mask| {
            Ok(sampler.distribution(logits, mask)?.top(count))
        })
    }

    /// Adds a token to the output that the penalties count.
    fn accept(&self, #[pyo3(from_py_with = numbers::token_id)] token_id: TokenId) -> PyResult<()> {
        self.0.take()?.accept(token_id);
        Ok(())
    }

    /// Takes back the last `tokens` accepted tokens. The random stream is not rewound.
    #[pyo3(signature = (tokens=1))]
    fn rollback(&self, #[pyo3(from_py_with = token_count)] tokens: usize) -> PyResult<()> {
        let mut sampler = self.0.take()?;
        Ok(guarded(|| sampler.rollback(tokens))?)
    }

    /// An independent sampler with the same output and the same random stream.
    fn fork(&self) -> PyResult<Self> {
        Ok(Sampler(Exclusive::new("sampler", self.0.take()?.clone())))
    }
}

/// Draws a token for each row of float32 logits, which its sampler and matcher then accept.
///
/// A row without a matcher allows every token. It treats the GIL and threads as `fill_bitmasks`
/// does. If some rows fail, the others go on, and the `BatchError` holds their tokens.
#[pyfunction]
#[pyo3(signature = (logits, samplers, matchers=None, *, threads=None))]
pub fn sample_batch<'py>(
    logits: &Bound<'py, PyAny>,
    #[pyo3(from_py_with = read_samplers)] samplers: Vec<Bound<'py, Sampler>>,
    matchers: Option<&Bound<'py, PyAny>>,
    threads: Option<&Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyList>> {
    let (py, threads) = (logits.py(), optional(threads, "threads")?);
    let matchers = matchers.map_or_else(|| Ok(vec![None; samplers.len()]), read_matchers)?;
    let logits = Rows::new(logits, "logits", FLOAT32)?;
    for (name, given) in [("samplers", samplers.len()), ("matchers", matchers.len())] {
        let rows = logits.count();
        if given != rows {
            return Err(argument_error(format!(
                "logits has {rows} rows, but there are {given} {name}"
            )));
        }
    }
    let taken = samplers.iter().zip(&matchers).map(|(sampler, matcher)| {
        let matcher = matcher.as_ref().map(|matcher| matcher.get().state.take());
        Ok((sampler.get().0.take()?, matcher.transpose()?))
    });
    let mut taken = taken.collect::<PyResult<Vec<_>>>()?;
    let jobs = taken.iter_mut().enumerate().map(|(row, (sampler, matcher))| {
        Ok((Some(BatchRow::new(logits.row(row)?, sampler, matcher.as_deref_mut())), Ok(0)))
    });
    let mut jobs = jobs.collect::<PyResult<Vec<_>>>()?;
    detached(py, || {
        threads::for_each(&mut jobs, threads, |(row, token)| {
            *token = guarded(|| maskwright::sample_batch(row.take()).remove(0));
        });
        Ok(())
    })?;
    whole_batch(py, jobs.into_iter().map(|(_, token)| token).collect())
}
