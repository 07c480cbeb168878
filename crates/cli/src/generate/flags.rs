//! The flags of `generate` that make a grammar and a sampler.

use std::path::PathBuf;

use anyhow::Result;
use maskwright::{Grammar, GrammarOptions, SamplerOptions, TokenId};
use maskwright_cases::Kind;

use crate::grammar_text::{GrammarText, kind_of};

#[derive(clap::Args)]
#[group(multiple = false)]
#[command(next_help_heading = "Grammar (at most one; with none, any text)")]
pub struct GrammarFlags {
    /// A JSON Schema that the output satisfies
    #[arg(long, value_name = "FILE")]
    schema: Option<PathBuf>,
    /// A regex that the whole output matches
    #[arg(long, allow_hyphen_values = true)]
    regex: Option<String>,
    /// A file that holds such a regex
    #[arg(long, value_name = "FILE")]
    regex_file: Option<PathBuf>,
    /// A .gbnf or .lark grammar, or a structural tag in a .json file
    #[arg(long, value_name = "FILE")]
    grammar: Option<PathBuf>,
    /// OpenAI's list of tools, which the model is shown and may call
    #[arg(long, value_name = "FILE", requires = "tool_format")]
    pub tools: Option<PathBuf>,
    /// One of the texts that the output may be; give it once for each
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    choice: Vec<String>,
    /// Any JSON object
    #[arg(long)]
    json: bool,
    /// Any JSON value
    #[arg(long)]
    json_value: bool,
}

impl GrammarFlags {
    pub fn build(&self, options: &GrammarOptions) -> Result<Grammar> {
        if let Some(file) = &self.schema {
            GrammarText::read(file, Kind::JsonSchema)?.build(options)
        } else if let Some(file) = &self.regex_file {
            GrammarText::read(file, Kind::Regex)?.build(options)
        } else if let Some(file) = &self.grammar {
            GrammarText::read(file, kind_of(file)?)?.build(options)
        } else if let Some(text) = self.regex.clone() {
            GrammarText { origin: "--regex".into(), kind: Kind::Regex, text }.build(options)
        } else if !self.choice.is_empty() {
            Ok(Grammar::from_choices_with(&self.choice, options)?)
        } else if self.json {
            Ok(Grammar::any_json_object(options)?)
        } else if self.json_value {
            Ok(Grammar::any_json(options)?)
        } else {
            // Free text needs a mask too, against control tokens, padding and broken UTF-8.
            Ok(Grammar::from_regex("(?s).*")?)
        }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Sampling")]
pub struct SamplerFlags {
    /// Divide the logits by T; 0 always takes the likeliest token
    #[arg(long, visible_alias = "temp", value_name = "T", default_value_t = 0.3)]
    temperature: f32,
    /// Keep the K likeliest tokens; 0 keeps all
    #[arg(long, value_name = "K", default_value_t = 0)]
    top_k: usize,
    /// Keep the fewest tokens whose probabilities reach P
    #[arg(long, value_name = "P", default_value_t = 1.0)]
    top_p: f32,
    /// Keep the tokens that are at least P times as likely as the likeliest
    #[arg(long, value_name = "P", default_value_t = 0.0)]
    min_p: f32,
    /// Add to a token's logit, as in 15043+1.5, 15043=-2 or 15043-inf; give it once for each token
    #[arg(long, value_name = "ID±BIAS", value_parser = parse_bias)]
    logit_bias: Vec<(TokenId, f32)>,
    /// Weaken the tokens in the prompt and the output; 1 is off
    #[arg(long, visible_alias = "repeat-penalty", value_name = "X", default_value_t = 1.0)]
    repetition_penalty: f32,
    /// Take X from a token's logit for each time that it is in the output
    #[arg(long, value_name = "X", default_value_t = 0.0)]
    frequency_penalty: f32,
    /// Take X from the logit of each token that is in the output
    #[arg(long, value_name = "X", default_value_t = 0.0)]
    presence_penalty: f32,
    /// Make the draws repeatable
    #[arg(long, short, value_name = "N")]
    seed: Option<u64>,
}

impl SamplerFlags {
    pub fn options(&self) -> SamplerOptions {
        let mut options = SamplerOptions::new()
            .temperature(self.temperature)
            .top_k(self.top_k)
            .top_p(self.top_p)
            .min_p(self.min_p)
            .repetition_penalty(self.repetition_penalty)
            .frequency_penalty(self.frequency_penalty)
            .presence_penalty(self.presence_penalty);
        for &(token, bias) in &self.logit_bias {
            options = options.logit_bias(token, bias);
        }
        match self.seed {
            Some(seed) => options.seed(seed),
            None => options,
        }
    }
}

fn parse_bias(text: &str) -> Result<(TokenId, f32), &'static str> {
    let parsed = text.find(['+', '-', '=']).and_then(|sign| {
        let (token, bias) = text.split_at(sign);
        token.parse().ok().zip(bias.strip_prefix('=').unwrap_or(bias).parse().ok())
    });
    parsed.ok_or("expected a token's id, then +, - or =, then a number")
}
