//! The model and the limits on its output, which `generate` and `extract` share.

use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use indicatif::{ProgressBar, ProgressStyle};
use maskwright::{
    BanList, Chat, ChatMessage, ChatTurn, Drafter, Extractor, GenerateOptions, Generation, Grammar,
    GrammarOptions, Output, Sampler, Step, Token, TokenId, ToolFormat, Tools, Vocabulary,
};
use maskwright_candle::{Model, ModelFiles};
use maskwright_cases::read_grammar;

use crate::sampler_flags::SamplerFlags;

/// Openly licensed, needs no account, and answers in seconds on a laptop's CPU.
const DEFAULT_MODEL: &str = "HuggingFaceTB/SmolLM2-360M-Instruct";

/// The defaults where a model writes: it must not stray into junk keys or escapes, and a schema
/// whose meaning is plain should not stop it.
pub fn model_options() -> GrammarOptions {
    GrammarOptions::new().closed_objects(true).plain_ascii(true).lenient(true)
}

#[derive(clap::Args)]
#[command(next_help_heading = "Model")]
pub struct WriterFlags {
    /// A system message, in place of the chat template's own
    #[arg(long, value_name = "TEXT")]
    system: Option<String>,
    /// A Llama, Qwen 2 or Qwen 3 model: its name on the hub, or its folder
    #[arg(long, short, value_name = "NAME_OR_DIR", default_value = DEFAULT_MODEL)]
    model: String,
    /// The end-of-sequence ids, in place of the model's own
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    eos: Vec<TokenId>,
    /// Finish the output within this many tokens
    #[arg(
        long,
        short = 'n',
        visible_alias = "n-predict",
        value_name = "N",
        default_value = "1024"
    )]
    max_tokens: NonZeroUsize,
    /// Do not end before this many tokens, unless the grammar allows nothing more
    #[arg(long, value_name = "N", default_value_t = 0)]
    min_tokens: usize,
    /// Guess up to N tokens ahead, for the model to check in one pass; 0 turns that off
    #[arg(long, value_name = "N", default_value_t = Drafter::DEFAULT_MAX_TOKENS)]
    draft_tokens: usize,
    #[command(flatten)]
    bans: BanFlags,
    #[command(flatten)]
    sampler: SamplerFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Bans (give each as often as needed)")]
struct BanFlags {
    /// A text that the output never holds
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    ban: Vec<String>,
    /// A file of such texts, one a line
    #[arg(long, value_name = "FILE")]
    ban_file: Vec<PathBuf>,
    /// A regex that has no match in the output
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    ban_regex: Vec<String>,
    /// Apply the bans in any case
    #[arg(long)]
    ban_ignore_case: bool,
}

impl BanFlags {
    fn list(&self) -> Result<Option<BanList>> {
        if self.ban.is_empty() && self.ban_file.is_empty() && self.ban_regex.is_empty() {
            return Ok(None);
        }
        let mut list = BanList::new().strings(&self.ban).ignore_case(self.ban_ignore_case);
        for file in &self.ban_file {
            let text = read_grammar(file)?;
            list = list.strings(text.lines().map(str::trim).filter(|line| !line.is_empty()));
        }
        let list = self.ban_regex.iter().fold(list, |list, regex| list.regex(regex));
        list.compile(&Vocabulary::new([Token::Unused], &[0])?)?;
        Ok(Some(list))
    }
}

pub struct Writer {
    model: Model,
    system: Option<String>,
    max_tokens: usize,
    pub options: GenerateOptions,
}

impl WriterFlags {
    /// Faults in the flags show before any download.
    pub fn load(&self) -> Result<Writer> {
        let (sampling, bans) = (self.sampler.options(), self.bans.list()?);
        Sampler::new(&sampling, &[])?;
        let drafter = Drafter::new().max_tokens(self.draft_tokens)?;
        let (model, max_tokens) = (self.load_model()?, self.max_tokens.get());
        let mut options = GenerateOptions::new()
            .sampling(sampling)
            .drafter(drafter)
            // The flag counts the output alone, and the library end-of-sequence too.
            .max_tokens(max_tokens.saturating_add(1))
            .min_tokens(self.min_tokens);
        if let Some(bans) = bans {
            options = options.bans(bans.compile(model.vocabulary())?);
        }
        Ok(Writer { model, system: self.system.clone(), max_tokens, options })
    }

    fn load_model(&self) -> Result<Model> {
        let style = ProgressStyle::with_template("downloading {wide_bar} {bytes}/{total_bytes}")?;
        let bar = ProgressBar::no_length().with_style(style);
        let shown = bar.clone();
        let files = ModelFiles::open(&self.model)?.on_download(move |done, total| {
            shown.set_length(total);
            shown.set_position(done);
        });
        eprintln!("loading {}", self.model);
        let model = Model::load(&files, &self.eos);
        bar.finish_and_clear();
        Ok(model?)
    }
}

impl Writer {
    pub fn vocabulary(&self) -> &Vocabulary {
        self.model.vocabulary()
    }

    /// An extractor with the same model, system message and options.
    pub fn into_extractor(self) -> Extractor<Model> {
        let chat = self.system.into_iter().fold(Chat::new(), Chat::system);
        Extractor::new(self.model).options(self.options).chat(chat)
    }

    fn chat(&self, question: &str) -> Chat {
        let system = self.system.as_deref().map(ChatMessage::system);
        system.into_iter().chain([ChatMessage::user(question)]).collect()
    }

    /// The tokens that ask `question`.
    pub fn prompt(&mut self, question: &str) -> Result<Vec<TokenId>> {
        Ok(self.chat(question).prompt(&mut self.model)?)
    }

    /// The turn that answers `question` with `tools`, in `format` or else in the model's own.
    pub fn turn(
        &mut self,
        question: &str,
        tools: Tools,
        format: Option<ToolFormat>,
        options: &GrammarOptions,
    ) -> maskwright::Result<ChatTurn> {
        let chat = format.into_iter().fold(self.chat(question).tools(tools), Chat::format);
        chat.turn(&mut self.model, options)
    }

    pub fn write(
        &mut self,
        grammar: &Grammar,
        prompt: &[TokenId],
        stream: impl FnMut(&Step) -> ControlFlow<()>,
    ) -> Result<Output> {
        let generation =
            Generation::new(&grammar.compile(self.vocabulary())?, prompt, &self.options);
        maskwright::generate(&mut self.model, generation, stream).map_err(|error| {
            match (self.max_tokens, error.needed_tokens().map(|needed| needed - 1)) {
                (given, Some(needed)) if needed > given => {
                    anyhow!("--max-tokens is {given}, but a complete output needs {needed}")
                }
                _ => error.into(),
            }
        })
    }
}
