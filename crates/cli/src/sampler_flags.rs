//! The flags that set up a sampler.

use std::num::ParseIntError;

use maskwright::{SamplerOptions, TokenId};

#[derive(clap::Args)]
#[command(next_help_heading = "Sampling")]
pub struct SamplerFlags {
    /// Divide the logits by T; 0 always takes the likeliest token
    #[arg(long, visible_alias = "temp", value_name = "T", default_value_t = 0.3)]
    temperature: f32,
    /// Keep the K likeliest tokens; 0 or -1 keeps all
    #[arg(long, value_name = "K", default_value_t = 0)]
    #[arg(allow_negative_numbers = true, value_parser = parse_top_k)]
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

fn parse_top_k(text: &str) -> Result<usize, ParseIntError> {
    if text == "-1" { Ok(0) } else { text.parse() }
}

fn parse_bias(text: &str) -> Result<(TokenId, f32), &'static str> {
    let parsed = text.find(['+', '-', '=']).and_then(|sign| {
        let (token, bias) = text.split_at(sign);
        token.parse().ok().zip(bias.strip_prefix('=').unwrap_or(bias).parse().ok())
    });
    parsed.ok_or("expected a token's id, then +, - or =, then a number")
}
