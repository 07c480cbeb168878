//! The generation loop: a model, a matcher and a sampler, in turns.

mod batch;
mod chat;
mod classify;
mod documents;
mod extract;
mod generation;
mod options;
mod output;
mod quotes;
mod stream;

use std::ops::ControlFlow;

use crate::error::{Error, ErrorKind, Result};
use crate::vocab::{TokenId, Vocabulary};
use batch::Batch;
pub use chat::{Chat, ChatMessage, ChatTemplate, ChatTurn};
pub use classify::{Classification, ClassifyOptions, Labels};
pub use documents::{ExtractOptions, Extraction, Field, describe_fields};
pub use extract::{Extractor, Match, Pattern, Quote};
pub use generation::Generation;
pub use options::GenerateOptions;
pub use output::{Explanation, Output, Step, StopReason};
pub use quotes::Quotes;
pub use stream::Stream;

/// Whatever a model fails with. It becomes the [`source`](std::error::Error::source) of an error of
/// kind [`Model`](ErrorKind::Model).
pub type ModelError = Box<dyn std::error::Error + Send + Sync>;

/// A model: tokens in, logits out.
pub trait LanguageModel {
    /// What the model keeps of one text, such as its attention cache.
    type Context;

    /// The model's tokens.
    fn vocabulary(&self) -> &Vocabulary;

    /// The most tokens that one context can read.
    fn context_tokens(&self) -> usize {
        usize::MAX
    }

    /// The tokens that ask the model to answer `text`.
    fn prompt(&mut self, text: &str) -> Result<Vec<TokenId>, ModelError>;

    /// What writes a [`Chat`] as a prompt. Without one, the whole conversation goes to
    /// [`prompt`](Self::prompt) as one text.
    fn chat_template(&mut self) -> Option<&mut dyn ChatTemplate> {
        None
    }

    /// A context that has read nothing.
    fn new_context(&mut self) -> Self::Context;

    /// Reads `tokens` into `context`, and gives the logits for the next token.
    fn logits(
        &mut self,
        context: &mut Self::Context,
        tokens: &[TokenId],
    ) -> Result<Vec<f32>, ModelError>;

    /// [`logits`](Self::logits) for each row, in order. A model that can run rows together
    /// overrides this.
    fn batch_logits(
        &mut self,
        rows: Vec<(&mut Self::Context, &[TokenId])>,
    ) -> Vec<Result<Vec<f32>, ModelError>> {
        rows.into_iter().map(|(context, tokens)| self.logits(context, tokens)).collect()
    }

    /// The longest draft that the model will check for each of `rows` rows that run together. A
    /// model that answers more than 0 overrides [`draft_logits`](Self::draft_logits) and
    /// [`forget`](Self::forget) too. Default: 0, so it is given no drafts.
    fn draft_tokens(&self, rows: usize) -> usize {
        let _ = rows;
        0
    }

    /// Each row is a context, some tokens and a count. Reads the tokens into the context, and gives
    /// the logits after each of the last `count` of them.
    fn draft_logits(
        &mut self,
        rows: Vec<(&mut Self::Context, &[TokenId], usize)>,
    ) -> Vec<Result<Vec<Vec<f32>>, ModelError>> {
        rows.iter().map(|_| Err("the model has draft_tokens, but no draft_logits".into())).collect()
    }

    /// Takes the last `tokens` tokens out of `context`. They are the refused end of a draft.
    fn forget(&mut self, context: &mut Self::Context, tokens: usize) -> Result<(), ModelError> {
        let _ = (context, tokens);
        Err("the model has draft_tokens, but no forget".into())
    }

    /// A context that has read what `context` has, and goes on by itself. With it,
    /// [`extract_from`](Extractor::extract_from) reads a prompt once for all its fields. Default: `None`.
    fn copy_context(&mut self, context: &Self::Context) -> Option<Self::Context> {
        let _ = context;
        None
    }

    /// Reads a tree, and gives the logits after each of its last `count` tokens. Token `i` follows the
    /// earlier token `parents[i]`, or else `context`, which stays as it is. With it,
    /// [`classify`](Extractor::classify) scores all labels in one pass. Default: `None`.
    fn tree_logits(
        &mut self,
        context: &mut Self::Context,
        tokens: &[TokenId],
        parents: &[Option<usize>],
        count: usize,
    ) -> Option<Result<Vec<Vec<f32>>, ModelError>> {
        let _ = (context, tokens, parents, count);
        None
    }
}

/// How many tokens two lists share at their start.
fn common_prefix(one: &[TokenId], other: &[TokenId]) -> usize {
    one.iter().zip(other).take_while(|(one, other)| one == other).count()
}

pub(crate) fn model_failed(cause: ModelError) -> Error {
    Error::from_source(ErrorKind::Model, cause)
}

/// Runs one generation to its end. `stream` sees each token as it comes, and may stop it.
///
/// # Errors
///
/// | Kind | When |
/// | --- | --- |
/// | [`Argument`](ErrorKind::Argument) | The prompt is empty or longer than the context, or an option is out of range |
/// | [`Budget`](ErrorKind::Budget) | No complete text fits in `max_tokens` and the model's context |
/// | [`Model`](ErrorKind::Model) | The model fails |
/// | [`NoToken`](ErrorKind::NoToken) | The model gives no allowed token a chance |
///
/// It also fails as [`Matcher::fill_mask`](crate::Matcher::fill_mask) does.
///
/// ```
/// use std::ops::ControlFlow;
/// use maskwright::*;
///
/// /// Always likes `maybe` best, and then `no`.
/// struct Doubter(Vocabulary);
///
/// impl LanguageModel for Doubter {
///     type Context = ();
///
///     fn vocabulary(&self) -> &Vocabulary {
///         &self.0
///     }
///     fn prompt(&mut self, _: &str) -> Result<Vec<TokenId>, ModelError> {
///         Ok(vec![0])
///     }
///     fn new_context(&mut self) {}
///     fn logits(&mut self, _: &mut (), _: &[TokenId]) -> Result<Vec<f32>, ModelError> {
///         Ok(vec![3.0, 1.0, 2.0, 0.0])
///     }
/// }
///
/// let tokens = ["maybe", "yes", "no", "<eos>"].map(|text| Token::Text(text.into()));
/// let vocabulary = Vocabulary::new(tokens, &[3])?;
/// let mut model = Doubter(vocabulary.clone());
/// let grammar = Grammar::from_regex("yes|no")?.compile(&vocabulary)?;
/// let generation = Generation::new(&grammar, &[0], &GenerateOptions::new());
/// let output = generate(&mut model, generation, |_| ControlFlow::Continue(()))?;
/// assert_eq!(output.text, "no");
/// # Ok::<(), maskwright::Error>(())
/// ```
pub fn generate<M: LanguageModel>(
    model: &mut M,
    generation: Generation,
    mut stream: impl FnMut(&Step) -> ControlFlow<()>,
) -> Result<Output> {
    generate_batch(model, [generation], |_, step| stream(step)).remove(0)
}

/// Runs generations side by side, with one call to the model for each round. Each has its own
/// grammar, prompt and options. `stream` gets the index of the row with each token.
///
/// # Errors
///
/// Each row has its own result, and fails as [`generate`] does. A row that fails or stops does not
/// affect the others.
///
/// This example uses the same model as that of [`generate`].
///
/// ```
/// # use std::ops::ControlFlow;
/// # use maskwright::*;
/// # struct Doubter(Vocabulary);
/// # impl LanguageModel for Doubter {
/// #     type Context = ();
/// #     fn vocabulary(&self) -> &Vocabulary {
/// #         &self.0
/// #     }
/// #     fn prompt(&mut self, _: &str) -> Result<Vec<TokenId>, ModelError> {
/// #         Ok(vec![0])
/// #     }
/// #     fn new_context(&mut self) {}
/// #     fn logits(&mut self, _: &mut (), _: &[TokenId]) -> Result<Vec<f32>, ModelError> {
/// #         Ok(vec![3.0, 1.0, 2.0, 0.0])
/// #     }
/// # }
/// # let tokens = ["maybe", "yes", "no", "<eos>"].map(|text| Token::Text(text.into()));
/// # let vocabulary = Vocabulary::new(tokens, &[3])?;
/// # let mut model = Doubter(vocabulary.clone());
/// let mut rows = Vec::new();
/// for regex in ["yes|no", "yes|maybe"] {
///     let grammar = Grammar::from_regex(regex)?.compile(&vocabulary)?;
///     rows.push(Generation::new(&grammar, &[0], &GenerateOptions::new()));
/// }
/// let outputs = generate_batch(&mut model, rows, |_, _| ControlFlow::Continue(()));
/// let outputs = outputs.into_iter().collect::<Result<Vec<_>>>()?;
/// assert_eq!([&outputs[0].text, &outputs[1].text], ["no", "maybe"]);
/// # Ok::<(), maskwright::Error>(())
/// ```
pub fn generate_batch<M: LanguageModel>(
    model: &mut M,
    generations: impl IntoIterator<Item = Generation>,
    mut stream: impl FnMut(usize, &Step) -> ControlFlow<()>,
) -> Vec<Result<Output>> {
    let mut batch = Batch::start(model, generations, &mut stream);
    while batch.round(model, &mut stream) {}
    batch.finish()
}
