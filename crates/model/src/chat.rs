//! Turns messages into a prompt's tokens, through the model's chat template.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use maskwright::TokenId;
use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, ErrorKind, context};
use serde_json::Value;
use tokenizers::{Encoding, Tokenizer};

use crate::error::{Context, Error, Result};
use crate::files::{ModelFiles, read_text};

/// One turn of a conversation.
#[derive(Clone, Copy, Debug)]
pub struct Message<'a> {
    role: &'static str,
    content: &'a str,
}

impl<'a> Message<'a> {
    /// Instructions for the whole conversation.
    pub fn system(content: &'a str) -> Self {
        Message { role: "system", content }
    }

    /// What the user says.
    pub fn user(content: &'a str) -> Self {
        Message { role: "user", content }
    }

    /// What the model said earlier.
    pub fn assistant(content: &'a str) -> Self {
        Message { role: "assistant", content }
    }
}

/// What a chat template is told about the turn that it opens.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Turn {
    /// The entries of OpenAI's `tools`.
    pub tools: Vec<Value>,
    /// Whether the model may reason first. Most grammars leave no room for that.
    pub reasons: bool,
}

pub(crate) struct Chat {
    tokenizer: Tokenizer,
    templates: Environment<'static>,
    controls: BTreeMap<TokenId, String>,
}

impl Chat {
    pub(crate) fn load(files: &ModelFiles, tokenizer_file: &Path) -> Result<Self> {
        let mut tokenizer: Tokenizer =
            read_text(tokenizer_file)?.parse().about(tokenizer_file.display())?;
        tokenizer.with_padding(None).with_truncation(None).map_err(Error::new)?;
        let added = tokenizer.get_added_tokens_decoder().into_iter();
        let controls = added.filter(|(_, token)| token.special).map(|(id, t)| (id, t.content));

        let config: Value = files.json("tokenizer_config.json")?;
        let template = match configured_template(&config["chat_template"]) {
            Some(template) => template.to_owned(),
            None => {
                let file = files.find("chat_template.jinja")?;
                read_text(&file.ok_or_else(|| files.lacks("chat template"))?)?
            }
        };
        let templates = environment(template, &config).about("the chat template is not valid")?;
        Ok(Chat { controls: controls.collect(), tokenizer, templates })
    }

    /// Only the template may write control tokens. Their names in messages are broken with a mark
    /// for the template's sake, and the stretches that hold a mark are then encoded as plain text.
    pub(crate) fn prompt(&mut self, messages: &[Message], turn: &Turn) -> Result<Vec<TokenId>> {
        let mark = unused_character(messages, &turn.tools)?;
        let text = self.render(messages, turn, mark).about("the chat template failed")?;
        let whole = self.encode(&text, false)?;
        let (ids, offsets) = (whole.get_ids(), whole.get_offsets());

        let controls = (0..ids.len()).filter(|&at| self.controls.contains_key(&ids[at]));
        let ends: Vec<_> = controls.chain([ids.len()]).collect();
        let (mut prompt, mut first_token, mut first_byte) = (Vec::new(), 0, 0);
        for end in ends {
            let (last_byte, next_byte) = offsets.get(end).copied().unwrap_or((text.len(), 0));
            match text.get(first_byte..last_byte).filter(|stretch| stretch.contains(mark)) {
                Some(stretch) => {
                    prompt.extend(self.encode(&stretch.replace(mark, ""), true)?.get_ids())
                }
                None => prompt.extend(&ids[first_token..end]),
            }
            prompt.extend(ids.get(end));
            (first_token, first_byte) = (end + 1, next_byte);
        }
        Ok(prompt)
    }

    /// Encodes a part of an output, in which a control token's name is text.
    pub(crate) fn text_encoder(&self) -> impl Fn(&str) -> Vec<TokenId> + use<> {
        let mut tokenizer = self.tokenizer.clone();
        tokenizer.set_encode_special_tokens(true);
        move |text| {
            tokenizer.encode_fast(text, false).map_or(Vec::new(), |all| all.get_ids().into())
        }
    }

    fn render(
        &self,
        messages: &[Message],
        turn: &Turn,
        mark: char,
    ) -> Result<String, minijinja::Error> {
        let messages = messages.iter().map(|Message { role, content }| {
            context! { role => *role, content => self.marked(content, mark) }
        });
        let tools: Vec<_> = turn.tools.iter().map(|tool| self.marked_json(tool, mark)).collect();
        self.templates.get_template("chat")?.render(context! {
            messages => messages.collect::<Vec<_>>(),
            tools => (!tools.is_empty()).then_some(tools),
            add_generation_prompt => true,
            enable_thinking => turn.reasons,
        })
    }

    fn marked(&self, text: &str, mark: char) -> String {
        self.controls.values().fold(text.to_owned(), |text, name| {
            let Some((second, _)) = name.char_indices().nth(1) else { return text };
            text.replace(name, &format!("{}{mark}{}", &name[..second], &name[second..]))
        })
    }

    fn marked_json(&self, json: &Value, mark: char) -> minijinja::Value {
        let inner = |json| self.marked_json(json, mark);
        match json {
            Value::Null => ().into(),
            Value::Bool(truth) => (*truth).into(),
            Value::Number(n) => n.as_i64().map_or_else(|| n.as_f64().into(), Into::into),
            Value::String(text) => self.marked(text, mark).into(),
            Value::Array(items) => items.iter().map(inner).collect::<Vec<_>>().into(),
            Value::Object(members) => {
                let members =
                    members.iter().map(|(key, value)| (self.marked(key, mark), inner(value)));
                members.collect::<BTreeMap<_, _>>().into()
            }
        }
    }

    fn encode(&mut self, text: &str, as_plain_text: bool) -> Result<Encoding> {
        self.tokenizer.set_encode_special_tokens(as_plain_text);
        self.tokenizer.encode(text, false).about("cannot tokenise the prompt")
    }
}

/// `chat_template` is one template, or a list of named ones.
fn configured_template(setting: &Value) -> Option<&str> {
    match setting.as_array() {
        Some(named) => named.iter().find(|entry| entry["name"] == "default")?["template"].as_str(),
        None => setting.as_str(),
    }
}

/// Jinja as Transformers sets it up.
fn environment(template: String, config: &Value) -> Result<Environment<'static>, minijinja::Error> {
    let mut templates = Environment::new();
    templates.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
    templates.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    templates.add_function("raise_exception", |message: String| -> Result<String, _> {
        Err(minijinja::Error::new(ErrorKind::InvalidOperation, message))
    });
    for key in ["bos_token", "eos_token", "pad_token", "unk_token"] {
        if let Some(name) = config[key].as_str().or(config[key]["content"].as_str()) {
            templates.add_global(key, name.to_owned());
        }
    }
    templates.add_template_owned("chat", template)?;
    Ok(templates)
}

/// A private-use character that no message or tool has.
fn unused_character(messages: &[Message], tools: &[Value]) -> Result<char> {
    let mut used: HashSet<_> =
        messages.iter().flat_map(|message| message.content.chars()).collect();
    tools.iter().for_each(|tool| used.extend(tool.to_string().chars()));
    let unused = ('\u{F0000}'..=char::MAX).find(|character| !used.contains(character));
    unused.ok_or_else(|| Error::new("the messages hold every private-use character"))
}
