//! A network's sizes and settings.

use std::f32::consts::TAU;

use serde_json::Value;

use crate::error::{Error, Result};

/// A network that can run. It is read first, so that no weights are downloaded in vain.
pub(crate) struct Config {
    pub(crate) context_tokens: usize,
    pub(super) vocabulary_size: usize,
    pub(super) layers: usize,
    pub(super) hidden: usize,
    /// The width of the feed-forward part.
    pub(super) inner: usize,
    pub(super) heads: usize,
    pub(super) key_heads: usize,
    pub(super) head_width: usize,
    pub(super) epsilon: f32,
    /// How far each pair of a head's values turns from one position to the next, in radians.
    pub(crate) frequencies: Vec<f32>,
    /// Whether a pair is two neighbouring values. Otherwise it has one from each half of the head.
    pub(crate) rotates_neighbours: bool,
    /// Whether queries, keys and values have a bias.
    pub(super) has_input_bias: bool,
    pub(super) has_output_bias: bool,
    pub(super) has_head_norms: bool,
    /// Whether the embedding is also the output layer.
    pub(super) is_tied: bool,
}

/// No real model comes near this, and products of sizes below it cannot overflow.
const MOST_SIZE: u64 = 1 << 28;

impl Config {
    /// Reads Transformers' `config.json`.
    pub(crate) fn new(config: &Value) -> Result<Self> {
        let kind = &config["model_type"];
        if !["llama", "qwen2", "qwen3"].iter().any(|known| kind == known) {
            let cause = format!("model_type is {kind}, but only llama, qwen2 and qwen3 can run");
            return Err(Error::new(cause));
        }
        let refuse = |key: &str| Error::new(format!("{key} is {}, which cannot run", config[key]));
        let size = |key: &str, default: Option<usize>| match &config[key] {
            Value::Null => default.ok_or_else(|| Error::new(format!("{key} is missing"))),
            given => {
                let size = given.as_u64().filter(|size| (1..MOST_SIZE).contains(size));
                Ok(size.ok_or_else(|| refuse(key))? as usize)
            }
        };
        let (hidden, heads) = (size("hidden_size", None)?, size("num_attention_heads", None)?);
        let key_heads = size("num_key_value_heads", Some(heads))?;
        let head_width = size("head_dim", Some(hidden / heads))?;
        let faults = [
            ("quantization_config", !config["quantization_config"].is_null()),
            ("use_sliding_window", config["use_sliding_window"] == true),
            ("mlp_bias", config["mlp_bias"] == true),
            ("hidden_act", config["hidden_act"].as_str().is_some_and(|act| act != "silu")),
            ("num_key_value_heads", heads % key_heads != 0),
            ("head_dim", head_width == 0 || head_width % 2 != 0 || head_width > 4096),
        ];
        if let Some((key, _)) = faults.into_iter().find(|&(_, is_fault)| is_fault) {
            return Err(refuse(key));
        }
        let has_bias = kind != "qwen2" && config["attention_bias"] == true;
        Ok(Config {
            context_tokens: size("max_position_embeddings", None)?,
            vocabulary_size: size("vocab_size", None)?,
            layers: size("num_hidden_layers", None)?,
            hidden,
            inner: size("intermediate_size", None)?,
            heads,
            key_heads,
            head_width,
            epsilon: config["rms_norm_eps"].as_f64().unwrap_or(1e-6) as f32,
            frequencies: frequencies(config, head_width)?,
            rotates_neighbours: false,
            has_input_bias: has_bias || kind == "qwen2",
            has_output_bias: has_bias,
            has_head_norms: kind == "qwen3",
            is_tied: config["tie_word_embeddings"] == true,
        })
    }
}

fn frequencies(config: &Value, head_width: usize) -> Result<Vec<f32>> {
    // Transformers 5 moved `rope_theta` and `rope_scaling` into one object.
    let (base, scaling) = match &config["rope_parameters"] {
        Value::Null => (&config["rope_theta"], &config["rope_scaling"]),
        both => (&both["rope_theta"], both),
    };
    let base = base.as_f64().unwrap_or(10_000.0) as f32;
    let plain = (0..head_width).step_by(2).map(|at| base.powf(-(at as f32) / head_width as f32));
    if scaling.is_null() || scaling["rope_type"] == "default" {
        return Ok(plain.collect());
    }
    let keys =
        ["factor", "low_freq_factor", "high_freq_factor", "original_max_position_embeddings"];
    let numbers = keys.map(|key| scaling[key].as_f64().map(|number| number as f32));
    let (Some("llama3"), [Some(factor), Some(low), Some(high), Some(trained)]) =
        (scaling["rope_type"].as_str(), numbers)
    else {
        return Err(Error::new(format!("rope_scaling is {scaling}, which cannot run")));
    };
    // Llama 3 slows the pairs that turn only a few times within the length that it was trained on.
    let scaled = plain.map(|frequency| {
        let kept = ((trained * frequency / TAU - low) / (high - low)).clamp(0.0, 1.0);
        frequency * (kept + (1.0 - kept) / factor)
    });
    Ok(scaled.collect())
}
