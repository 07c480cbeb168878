//! A GGUF file, read as the files that Transformers would have for the same model.

mod tokenizer;

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use candle_core::Device;
use candle_core::quantized::QMatMul;
use candle_core::quantized::gguf_file::{Content, Value as Entry};
use serde_json::{Map, Value, json};

use crate::error::{Context, Error, Result};
use crate::network::{Config, Network, Weights};

/// Transformers' name for each part of a tensor's name, and GGUF's.
const NAMES: [(&str, &str); 15] = [
    ("model.embed_tokens", "token_embd"),
    ("model.norm", "output_norm"),
    ("lm_head", "output"),
    ("model.layers", "blk"),
    ("input_layernorm", "attn_norm"),
    ("post_attention_layernorm", "ffn_norm"),
    ("self_attn.q_proj", "attn_q"),
    ("self_attn.k_proj", "attn_k"),
    ("self_attn.v_proj", "attn_v"),
    ("self_attn.o_proj", "attn_output"),
    ("self_attn.q_norm", "attn_q_norm"),
    ("self_attn.k_norm", "attn_k_norm"),
    ("mlp.gate_proj", "ffn_gate"),
    ("mlp.up_proj", "ffn_up"),
    ("mlp.down_proj", "ffn_down"),
];

pub(crate) struct Gguf {
    content: Content,
    file: BufReader<File>,
}

impl Gguf {
    /// Reads the header.
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let mut file = BufReader::new(File::open(path).about(path.display())?);
        let content = Content::read(&mut file)
            .about(format_args!("{} is not a GGUF file that can run", path.display()))?;
        Ok(Gguf { content, file })
    }

    /// A number, Boolean or string of the header, or null.
    fn setting(&self, key: &str) -> Value {
        match self.content.metadata.get(key) {
            Some(Entry::String(text)) => json!(text),
            Some(Entry::Bool(truth)) => json!(truth),
            Some(Entry::F32(number)) => json!(number),
            Some(Entry::I32(number)) => json!(number),
            other => json!(other.and_then(|number| number.to_u64().ok())),
        }
    }

    fn list<'a, T>(
        &'a self,
        key: &str,
        read: impl Fn(&'a Entry) -> candle_core::Result<T>,
    ) -> Result<Vec<T>> {
        let entry = self.content.metadata.get(key).ok_or("it is missing").about(key)?;
        entry.to_vec().and_then(|items| items.iter().map(read).collect()).about(key)
    }

    /// What `tokenizer_config.json` would say of chats.
    pub(crate) fn chat_config(&self) -> Result<Map<String, Value>> {
        let tokens = self.list("tokenizer.ggml.tokens", Entry::to_string)?;
        let mut config = Map::new();
        for (ours, theirs) in
            [("bos", "bos"), ("eos", "eos"), ("pad", "padding"), ("unk", "unknown")]
        {
            let id = self.setting(&format!("tokenizer.ggml.{theirs}_token_id")).as_u64();
            let name = id.and_then(|id| tokens.get(usize::try_from(id).ok()?));
            config.insert(format!("{ours}_token"), json!(name));
        }
        let templates = json!([
            {"name": "default", "template": self.setting("tokenizer.chat_template")},
            {"name": "tool_use", "template": self.setting("tokenizer.chat_template.tool_use")},
        ]);
        config.insert("chat_template".into(), templates);
        Ok(config)
    }

    /// Reads the weights. Those that are quantised stay so.
    pub(crate) fn network(mut self) -> Result<Network> {
        let kind = self.setting("general.architecture");
        let key = |key: &str| format!("{}.{key}", kind.as_str().unwrap_or_default());
        let setting = |name: &str| self.setting(&key(name));
        let rotated = setting("rope.dimension_count");
        let scaling = setting("rope.scaling.type");
        let tensors = &self.content.tensor_infos;
        let embedding = tensors.get("token_embd.weight");
        if self.setting("split.count").as_u64() > Some(1) {
            return Err(Error::new("it is one of several parts: join them with llama-gguf-split"));
        }
        let mut config = Config::new(&json!({
            "model_type": kind,
            "max_position_embeddings": setting("context_length"),
            "vocab_size": embedding.and_then(|tensor| tensor.shape.dims().first()),
            "num_hidden_layers": setting("block_count"),
            "hidden_size": setting("embedding_length"),
            "intermediate_size": setting("feed_forward_length"),
            "num_attention_heads": setting("attention.head_count"),
            "num_key_value_heads": setting("attention.head_count_kv"),
            "head_dim": setting("attention.key_length"),
            "rms_norm_eps": setting("attention.layer_norm_rms_epsilon"),
            "rope_theta": setting("rope.freq_base"),
            "rope_scaling": if scaling == "none" { Value::Null } else { scaling },
            "attention_bias": tensors.contains_key("blk.0.attn_output.bias"),
            "mlp_bias": tensors.contains_key("blk.0.ffn_up.bias"),
            "tie_word_embeddings": !tensors.contains_key("output.weight"),
        }))?;
        let pairs = config.frequencies.len();
        if !rotated.is_null() && rotated != 2 * pairs {
            let key = key("rope.dimension_count");
            return Err(Error::new(format!("{key} is {rotated}, which cannot run")));
        }
        // llama.cpp reorders the rows of a Llama's queries and keys, and not those of a Qwen's.
        config.rotates_neighbours = kind == "llama";
        // Llama 3's scaling comes as one divisor for each frequency.
        if let Some(QMatMul::Tensor(divisors)) =
            self.take("rope_freqs.weight").map_err(Error::new)?
        {
            let divisors = divisors.reshape(pairs).and_then(|it| it.to_vec1::<f32>());
            let divisors = divisors.about("rope_freqs.weight")?;
            config.frequencies.iter_mut().zip(divisors).for_each(|(it, divisor)| *it /= divisor);
        }
        Network::load(config, &mut self).map_err(Error::new)
    }
}

impl Weights for Gguf {
    fn take(&mut self, name: &str) -> candle_core::Result<Option<QMatMul>> {
        let name = NAMES.iter().fold(name.to_owned(), |name, (from, to)| name.replace(from, to));
        let Some(info) = self.content.tensor_infos.get(&name) else { return Ok(None) };
        let tensor = info.read(&mut self.file, self.content.tensor_data_offset, &Device::Cpu);
        QMatMul::from_qtensor(tensor.about(name).map_err(candle_core::Error::msg)?).map(Some)
    }
}
