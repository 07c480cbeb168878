//! The architectures that can run, behind one call.

use std::collections::HashMap;
use std::path::PathBuf;

use candle_core::{DType, Device, Tensor, safetensors};
use candle_nn::VarBuilder;
use candle_transformers::models::{llama, qwen2, qwen3};
use maskwright::TokenId;
use serde_json::{Value, from_value};

use crate::error::{Context, Error, Result};

/// A `config.json` that can run. It is read first, so that no weights are downloaded in vain.
pub(crate) enum Architecture {
    Llama(llama::Config),
    Qwen2(qwen2::Config),
    Qwen3(qwen3::Config),
}

/// Clones share the weights.
#[derive(Clone)]
pub(crate) enum Network {
    Llama { model: llama::Llama, cache: llama::Cache, empty_cache: llama::Cache },
    Qwen2(qwen2::ModelForCausalLM),
    Qwen3(qwen3::ModelForCausalLM),
}

impl Architecture {
    pub(crate) fn new(mut config: Value) -> Result<Self> {
        let kind = config["model_type"].clone();
        if !["llama", "qwen2", "qwen3"].iter().any(|known| kind == *known) {
            let cause = format!("model_type is {kind}, but only llama, qwen2 and qwen3 can run");
            return Err(Error::new(cause));
        }
        respell_for_candle(&mut config);
        if let Some(key) = unsupported_setting(&config) {
            return Err(Error::new(format!("{key} is {}, which cannot run", config[key])));
        }
        let parsed = match kind.as_str() {
            Some("llama") => from_value(config)
                .map(|c: llama::LlamaConfig| c.into_config(false))
                .map(Self::Llama),
            Some("qwen2") => from_value(config).map(Self::Qwen2),
            _ => from_value(config).map(Self::Qwen3),
        };
        parsed.map_err(Error::new)
    }

    pub(crate) fn context_tokens(&self) -> usize {
        match self {
            Self::Llama(config) => config.max_position_embeddings,
            Self::Qwen2(config) => config.max_position_embeddings,
            Self::Qwen3(config) => config.max_position_embeddings,
        }
    }

    pub(crate) fn load(&self, files: &[PathBuf]) -> Result<Network> {
        let mut tensors = HashMap::new();
        for file in files {
            for (name, tensor) in safetensors::load(file, &Device::Cpu).about(file.display())? {
                tensors.insert(name, tensor.to_dtype(DType::F32).about(file.display())?);
            }
        }
        let weights = VarBuilder::from_tensors(tensors, DType::F32, &Device::Cpu);
        let network = match self {
            Self::Llama(config) => load_llama(config, weights),
            Self::Qwen2(config) => {
                qwen2::ModelForCausalLM::new(config, weights).map(Network::Qwen2)
            }
            Self::Qwen3(config) => {
                qwen3::ModelForCausalLM::new(config, weights).map(Network::Qwen3)
            }
        };
        network.about("the weights do not fit config.json")
    }
}

/// Transformers 5 moved the rotary settings into `rope_parameters`, where candle does not look, and
/// candle wants a number for a sliding window that is turned off.
fn respell_for_candle(config: &mut Value) {
    let rope = config["rope_parameters"].clone();
    if rope.is_object() {
        config["rope_theta"] = rope["rope_theta"].clone();
        config["rope_scaling"] = if rope["rope_type"] == "default" { Value::Null } else { rope };
    }
    config["sliding_window"] = config["max_position_embeddings"].clone();
}

/// A setting that candle would ignore, and so give wrong logits, or would divide by.
fn unsupported_setting(config: &Value) -> Option<&'static str> {
    let is_llama = config["model_type"] == "llama";
    let scaling = &config["rope_scaling"];
    let llama_scaling = is_llama && scaling["rope_type"] == "llama3";
    let faults = [
        ("rope_scaling", !scaling.is_null() && !llama_scaling),
        ("quantization_config", !config["quantization_config"].is_null()),
        ("use_sliding_window", config["use_sliding_window"] == true),
        ("attention_bias", is_llama && config["attention_bias"] == true),
        ("mlp_bias", config["mlp_bias"] == true),
        ("hidden_act", config["hidden_act"].as_str().is_some_and(|act| act != "silu")),
        ("num_attention_heads", config["num_attention_heads"] == 0),
        ("num_key_value_heads", config["num_key_value_heads"] == 0),
    ];
    faults.into_iter().find_map(|(key, fault)| fault.then_some(key))
}

fn load_llama(config: &llama::Config, weights: VarBuilder) -> candle_core::Result<Network> {
    // candle panics on a layer whose tensors are missing or of another shape.
    let (hidden, inner) = (config.hidden_size, config.intermediate_size);
    let head = hidden / config.num_attention_heads;
    let (queries, keys) = (head * config.num_attention_heads, head * config.num_key_value_heads);
    let shapes: [(&str, &[usize]); 9] = [
        ("input_layernorm", &[hidden]),
        ("post_attention_layernorm", &[hidden]),
        ("self_attn.q_proj", &[queries, hidden]),
        ("self_attn.k_proj", &[keys, hidden]),
        ("self_attn.v_proj", &[keys, hidden]),
        ("self_attn.o_proj", &[hidden, queries]),
        ("mlp.gate_proj", &[inner, hidden]),
        ("mlp.up_proj", &[inner, hidden]),
        ("mlp.down_proj", &[hidden, inner]),
    ];
    for layer in 0..config.num_hidden_layers {
        for (name, shape) in shapes {
            weights.get(shape, &format!("model.layers.{layer}.{name}.weight"))?;
        }
    }
    let empty_cache = llama::Cache::new(true, DType::F32, config, &Device::Cpu)?;
    let model = llama::Llama::load(weights, config)?;
    Ok(Network::Llama { model, cache: empty_cache.clone(), empty_cache })
}

impl Network {
    /// The logits after `tokens`, which follow `position` earlier ones.
    pub(crate) fn forward(
        &mut self,
        tokens: &[TokenId],
        position: usize,
    ) -> candle_core::Result<Vec<f32>> {
        let input = Tensor::new(tokens, &Device::Cpu)?.unsqueeze(0)?;
        let logits = match self {
            Self::Llama { model, cache, .. } => model.forward(&input, position, cache),
            Self::Qwen2(model) => model.forward(&input, position),
            Self::Qwen3(model) => model.forward(&input, position),
        };
        logits?.flatten_all()?.to_vec1()
    }

    pub(crate) fn reset(&mut self) {
        match self {
            Self::Llama { cache, empty_cache, .. } => *cache = empty_cache.clone(),
            Self::Qwen2(model) => model.clear_kv_cache(),
            Self::Qwen3(model) => model.clear_kv_cache(),
        }
    }
}
