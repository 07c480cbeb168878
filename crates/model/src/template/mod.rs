//! A model's chat template and tokenizer.

mod jinja;
mod json;

use maskwright::{ChatTemplate, ModelError, TokenId};
use minijinja::Environment;
use serde_json::{Map, Value};
use tokenizers::Tokenizer;

use crate::error::{Context, Error, Result};
use crate::files::{ModelFiles, read_text};
use crate::gguf::Gguf;

const DEFAULT: &str = "default";
/// The name of the template that takes the default's place when there are tools.
const TOOL_USE: &str = "tool_use";

/// A model's chat template and tokenizer. It writes the bytes that Hugging Face's `transformers`
/// writes.
pub struct Template {
    tokenizer: Tokenizer,
    templates: Environment<'static>,
    response_template: Option<String>,
}

impl Template {
    /// Loads them without the model's weights.
    pub fn load(files: &ModelFiles) -> Result<Self> {
        if let Some(gguf) = files.gguf()? {
            return Self::of_gguf(&Gguf::open(&gguf)?).about(files.name());
        }
        let file = files.tokenizer()?;
        let tokenizer = read_text(&file)?.parse().about(file.display())?;
        let mut config: Map<String, Value> = files.json("tokenizer_config.json")?;
        // Files of their own take the place of all the templates in the config.
        let found =
            [(DEFAULT, files.find("chat_template.jinja")?), (TOOL_USE, files.tool_use_template()?)];
        let mut named = Vec::new();
        for (name, file) in found.into_iter().filter_map(|(name, file)| Some((name, file?))) {
            named.push(serde_json::json!({"name": name, "template": read_text(&file)?}));
        }
        if !named.is_empty() {
            config.insert("chat_template".into(), named.into());
        }
        Self::new(tokenizer, &config)?.ok_or_else(|| files.lacks("chat template"))
    }

    pub(crate) fn of_gguf(gguf: &Gguf) -> Result<Self> {
        let template = Self::new(gguf.tokenizer()?, &gguf.chat_config()?)?;
        template.ok_or_else(|| Error::new("it has no chat template"))
    }

    /// `config` has the keys of `tokenizer_config.json`. `None` if it has no template.
    fn new(mut tokenizer: Tokenizer, config: &Map<String, Value>) -> Result<Option<Self>> {
        tokenizer.with_padding(None).with_truncation(None).map_err(Error::new)?;
        let mut templates = jinja::environment().map_err(Error::new)?;
        for (key, token) in config.iter().filter(|(key, _)| key.ends_with("_token")) {
            if let Some(name) = token.as_str().or(token["content"].as_str()) {
                templates.add_global(key.clone(), name.to_owned());
            }
        }
        for name in [DEFAULT, TOOL_USE] {
            let source = match config.get("chat_template") {
                Some(Value::Array(named)) => named
                    .iter()
                    .find(|it| it["name"] == name)
                    .and_then(|it| it["template"].as_str()),
                only => only.and_then(Value::as_str).filter(|_| name == DEFAULT),
            };
            if let Some(source) = source {
                let added = templates.add_template_owned(name, jinja::plain_source(source));
                added.about("the chat template is not valid")?;
            }
        }
        let response_template = config.get("response_template").filter(|it| !it.is_null());
        let response_template = response_template.map(Value::to_string);
        let has_default = templates.get_template(DEFAULT).is_ok();
        Ok(has_default.then_some(Template { tokenizer, templates, response_template }))
    }

    /// Encodes a part of an output, in which a control token's name is text.
    pub(crate) fn text_encoder(&self) -> impl Fn(&str) -> Vec<TokenId> + use<> {
        let mut tokenizer = self.tokenizer.clone();
        tokenizer.set_encode_special_tokens(true);
        move |text| {
            tokenizer.encode_fast(text, false).map_or(Vec::new(), |all| all.get_ids().into())
        }
    }
}

impl ChatTemplate for Template {
    fn render(&mut self, variables: &Value) -> Result<String, ModelError> {
        let for_tools =
            variables.get("tools").and_then(|_| self.templates.get_template(TOOL_USE).ok());
        let template = for_tools.map_or_else(|| self.templates.get_template(DEFAULT), Ok)?;
        Ok(template.render(json::to_jinja(variables)).about("the chat template failed")?)
    }

    fn encode(&mut self, text: &str, reads_controls: bool) -> Result<Vec<TokenId>, ModelError> {
        self.tokenizer.set_encode_special_tokens(!reads_controls);
        let encoding = self.tokenizer.encode_fast(text, false);
        Ok(encoding.about("cannot tokenise the prompt")?.get_ids().into())
    }

    fn response_template(&self) -> Option<String> {
        self.response_template.clone()
    }
}
