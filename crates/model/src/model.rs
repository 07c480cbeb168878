//! A loaded model and the one text that it is reading.

use std::sync::Arc;

use maskwright::{TokenId, Vocabulary};

use crate::chat::{Message, Turn, chat_of};
use crate::error::{Context as _, Error, Result};
use crate::files::ModelFiles;
use crate::gguf::Gguf;
use crate::network::{Cache, Config, Network, read_safetensors};
use crate::template::Template;

/// A Llama, Qwen 2 or Qwen 3 model on the CPU. Quantised weights stay so, and the others become
/// 32-bit floats.
pub struct Model {
    pub(crate) context: Context,
    pub(crate) template: Template,
    vocabulary: Vocabulary,
}

/// What a [`Model`] keeps of one text.
#[derive(Clone)]
pub struct Context {
    network: Arc<Network>,
    cache: Cache,
    pub(crate) most_tokens: usize,
    position: usize,
}

impl Model {
    /// Loads the model in a folder or a GGUF file, or that of this name on the hub.
    pub fn open(name: &str) -> Result<Self> {
        Self::load(&ModelFiles::open(name)?, &[])
    }

    /// Loads the model. It has its own end-of-sequence ids if `eos_ids` is empty.
    pub fn load(files: &ModelFiles, eos_ids: &[TokenId]) -> Result<Self> {
        let (template, network) = match files.gguf()? {
            Some(path) => {
                let gguf = Gguf::open(&path)?;
                (Template::of_gguf(&gguf).about(files.name())?, gguf.network().about(files.name())?)
            }
            None => {
                let config = Config::new(&files.json("config.json")?).about(files.name())?;
                let template = Template::load(files)?;
                let network = Network::load(config, &mut read_safetensors(&files.weights()?)?);
                (template, network.about("the weights do not fit config.json")?)
            }
        };
        let vocabulary = Vocabulary::from_file(files.tokenizer()?, eos_ids).map_err(Error::new)?;
        vocabulary.set_encoder(template.text_encoder());
        let (most_tokens, network) = (network.config.context_tokens, Arc::new(network));
        let context = Context { network, cache: Cache::default(), most_tokens, position: 0 };
        Ok(Model { context, template, vocabulary })
    }

    /// The tokens, for compiling grammars.
    pub fn vocabulary(&self) -> &Vocabulary {
        &self.vocabulary
    }

    /// The tokens that ask the model to answer `messages`, through its chat template. A control
    /// token's name inside a message stays text.
    pub fn chat_prompt(&mut self, messages: &[Message]) -> Result<Vec<TokenId>> {
        self.chat_prompt_with(messages, &Turn::default())
    }

    /// Like [`chat_prompt`](Self::chat_prompt), with tools or reasoning.
    pub fn chat_prompt_with(&mut self, messages: &[Message], turn: &Turn) -> Result<Vec<TokenId>> {
        chat_of(messages, turn).prompt(self).map_err(Error::new)
    }

    /// How many more tokens [`forward`](Self::forward) can take.
    pub fn context_left(&self) -> usize {
        self.context.tokens_left()
    }

    /// Reads `tokens` after those of earlier calls, and gives the logits for the next token. There
    /// may be more logits than the vocabulary has ids.
    pub fn forward(&mut self, tokens: &[TokenId]) -> Result<Vec<f32>> {
        self.context.forward(tokens)
    }

    /// Forgets every token that was read.
    pub fn reset(&mut self) {
        self.context.reset();
    }
}

impl Context {
    fn tokens_left(&self) -> usize {
        self.most_tokens - self.position
    }

    pub(crate) fn forward(&mut self, tokens: &[TokenId]) -> Result<Vec<f32>> {
        Ok(self.forward_last(tokens, 1)?.remove(0))
    }

    /// Reads `tokens`, and gives the logits after each of the last `count`.
    pub(crate) fn forward_last(
        &mut self,
        tokens: &[TokenId],
        count: usize,
    ) -> Result<Vec<Vec<f32>>> {
        self.check(tokens.len(), tokens.len(), count)?;
        let logits = self.network.forward(&mut self.cache, self.position, tokens, None, count);
        let logits = logits.about("the model failed")?;
        self.position += tokens.len();
        Ok(logits)
    }

    /// Whether `given` tokens, of which `in_a_row` follow one another, can give `count` rows of logits.
    fn check(&self, given: usize, in_a_row: usize, count: usize) -> Result<()> {
        let left = self.tokens_left();
        Err(Error::new(if given == 0 {
            "the model needs at least one token".into()
        } else if !(1..=given).contains(&count) {
            format!("{given} tokens cannot give {count} rows of logits")
        } else if in_a_row > left {
            format!("{in_a_row} tokens do not fit in the model's context: {left} are left")
        } else {
            return Ok(());
        }))
    }

    /// The logits after each of the last `count` tokens of a tree, which it does not keep.
    pub(crate) fn forward_tree(
        &self,
        tokens: &[TokenId],
        parents: &[Option<usize>],
        count: usize,
    ) -> Result<Vec<Vec<f32>>> {
        if parents.len() != tokens.len() {
            return Err(Error::new("a tree needs a parent for each token"));
        }
        let mut depths = Vec::with_capacity(parents.len());
        for parent in parents {
            depths.push(1 + parent.and_then(|parent| depths.get(parent)).unwrap_or(&0));
        }
        self.check(tokens.len(), depths.into_iter().max().unwrap_or(0), count)?;
        let mut cache = self.cache.clone();
        let logits = self.network.forward(&mut cache, self.position, tokens, Some(parents), count);
        logits.about("the model failed")
    }

    /// Forgets the last `count` tokens that were read.
    pub(crate) fn forget(&mut self, count: usize) {
        self.position = self.position.saturating_sub(count);
        if self.position == 0 {
            self.cache = Cache::default();
        }
    }

    pub(crate) fn reset(&mut self) {
        self.forget(self.position);
    }
}
