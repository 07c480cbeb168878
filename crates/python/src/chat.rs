//! Conversations, and chat templates that are written in Python.

use std::sync::Arc;

use maskwright::{ChatMessage, ChatTemplate, ModelError, TokenId};
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use serde_json::Value;

use crate::errors::{argument_error, detached, guarded};
use crate::generate::{Model, Raised};
use crate::grammar::{Grammar, ToolFormat};
use crate::numbers::token_ids;
use crate::options::{Options, Turn};

/// One of Python's `ChatTemplate`s.
pub struct Template {
    object: Py<PyAny>,
    raised: Arc<Raised>,
}

impl Template {
    /// That of a `LanguageModel`, if it has one.
    pub fn of(model: &Bound<'_, PyAny>, raised: &Arc<Raised>) -> PyResult<Option<Self>> {
        let found =
            model.py().import("maskwright._template")?.call_method1("template_of", (model,))?;
        Ok((!found.is_none()).then(|| Template { object: found.unbind(), raised: raised.clone() }))
    }

    /// A template raises exceptions to refuse a conversation, and the engine may then try another.
    /// Only what is no `Exception`, such as Ctrl-C, ends the call.
    fn ask<T>(&self, ask: impl FnOnce(&Bound<'_, PyAny>) -> PyResult<T>) -> Result<T, ModelError> {
        let answer = self.raised.call(|py| match ask(self.object.bind(py)) {
            Err(error) if !error.is_instance_of::<PyException>(py) => Err(error),
            answer => Ok(answer),
        });
        Ok(answer
            .ok_or("interrupted")?
            .map_err(|error| format!("the chat template failed: {error}"))?)
    }
}

impl ChatTemplate for Template {
    fn render(&mut self, variables: &Value) -> Result<String, ModelError> {
        self.ask(|template| {
            let json = template.py().import("json")?;
            let variables = json.call_method1("loads", (variables.to_string(),))?;
            template.call_method1("render", (variables,))?.extract()
        })
    }

    fn encode(&mut self, text: &str, reads_controls: bool) -> Result<Vec<TokenId>, ModelError> {
        self.ask(|template| token_ids(&template.call_method1("encode", (text, reads_controls))?))
    }

    fn response_template(&self) -> Option<String> {
        self.raised.call(|py| {
            let declared = self.object.bind(py).getattr("response_template")?;
            let text = || {
                py.import("maskwright._text")?.call_method1("json_text", (&declared,))?.extract()
            };
            (!declared.is_none()).then(text).transpose()
        })?
    }
}

#[pyfunction]
pub fn format_for_template(template: Py<PyAny>) -> PyResult<ToolFormat> {
    let mut template = Template { object: template, raised: Arc::default() };
    let format = guarded(|| maskwright::ToolFormat::for_template(&mut template));
    template.raised.take()?;
    Ok(ToolFormat(format?))
}

#[pyclass(frozen, module = "maskwright._native")]
pub struct Chat(maskwright::Chat);

#[pymethods]
impl Chat {
    #[new]
    fn new(
        messages: Vec<String>,
        system: Option<String>,
        tools: &str,
        turn: Turn,
        format: Option<&ToolFormat>,
    ) -> PyResult<Self> {
        let messages = messages.iter().enumerate().map(|(index, json)| {
            let json = serde_json::from_str::<Value>(json).map_err(|error| error.to_string());
            let message = json.and_then(|it| ChatMessage::try_from(it).map_err(|e| e.to_string()));
            message.map_err(|cause| argument_error(format!("message {index}: {cause}")))
        });
        let chat = messages.collect::<PyResult<maskwright::Chat>>()?.tools(turn.with_list(tools)?);
        let chat = system.into_iter().fold(chat, maskwright::Chat::system);
        Ok(Chat(format.into_iter().fold(chat, |chat, format| chat.format(format.0.clone()))))
    }

    fn prompt(&self, model: &Bound<'_, PyAny>) -> PyResult<Vec<TokenId>> {
        let mut model = Model::new(model)?;
        let prompt = guarded(|| self.0.prompt(&mut model));
        model.raised.take()?;
        Ok(prompt?)
    }

    fn turn(&self, model: &Bound<'_, PyAny>, options: &Options) -> PyResult<ChatTurn> {
        let (py, mut model) = (model.py(), Model::new(model)?);
        let turn = detached(py, || self.0.turn(&mut model, &options.0));
        model.raised.take()?;
        turn.map(ChatTurn)
    }
}

#[pyclass(frozen, module = "maskwright._native")]
pub struct ChatTurn(pub maskwright::ChatTurn);

#[pymethods]
impl ChatTurn {
    fn prompt(&self) -> Vec<TokenId> {
        self.0.prompt.clone()
    }

    fn grammar(&self) -> Grammar {
        Grammar(self.0.grammar.clone())
    }
}
