//! The transformer that Llama, Qwen 2 and Qwen 3 share.
//!
//! candle's own versions give the logits of the last token alone and cannot take tokens back, and
//! checking a draft needs both.

mod config;
mod matrix;
mod safetensors;

use candle_core::quantized::QMatMul;
use candle_core::{Device, Result, Tensor, bail};
use candle_nn::ops::{rms_norm, softmax_last_dim};
use candle_nn::rotary_emb::{rope, rope_i};
pub(crate) use config::Config;
use maskwright::TokenId;
use matrix::Matrix;
pub(crate) use safetensors::read_safetensors;

/// A file's tensors, which are asked for by the names that Transformers gives them.
pub(crate) trait Weights {
    /// Takes the tensor of this name, if there is one.
    fn take(&mut self, name: &str) -> Result<Option<QMatMul>>;
}

/// The weights, which all contexts share.
pub(crate) struct Network {
    pub(crate) config: Config,
    embedding: Matrix,
    layers: Vec<Layer>,
    norm: Tensor,
    output: Matrix,
}

struct Layer {
    attention_norm: Tensor,
    query: Linear,
    key: Linear,
    value: Linear,
    attended: Linear,
    /// Qwen 3 normalises each head's query and key.
    head_norms: Option<[Tensor; 2]>,
    feed_forward_norm: Tensor,
    gate: Linear,
    up: Linear,
    down: Linear,
}

struct Linear {
    weight: Matrix,
    bias: Option<Tensor>,
}

/// For each layer, the keys and values of the tokens that were read, as heads × tokens × width.
/// It is empty before the first token. Tensors never change, so a clone shares them.
#[derive(Clone, Default)]
pub(crate) struct Cache(Vec<[Tensor; 2]>);

/// What each layer needs to know of the new tokens' positions.
struct Positions {
    first: usize,
    cos: Tensor,
    sin: Tensor,
    /// Hides each new token from those before it.
    mask: Tensor,
}

struct Loader<'a>(&'a mut dyn Weights);

impl Loader<'_> {
    fn tensor(&mut self, name: &str, shape: &[usize]) -> Result<QMatMul> {
        let Some(tensor) = self.0.take(name)? else { bail!("there is no tensor {name}") };
        let found = match &tensor {
            QMatMul::QTensor(tensor) => tensor.shape().dims(),
            QMatMul::Tensor(tensor) | QMatMul::TensorF16(tensor) => tensor.dims(),
        };
        if found != shape {
            bail!("shape mismatch: {name} is {found:?}, and not {shape:?}");
        }
        Ok(tensor)
    }

    fn vector(&mut self, name: &str, length: usize) -> Result<Tensor> {
        match self.tensor(name, &[length])? {
            QMatMul::Tensor(vector) => Ok(vector),
            _ => bail!("{name} is quantised, which only a matrix can be"),
        }
    }

    fn matrix(&mut self, name: &str, shape: [usize; 2]) -> Result<Matrix> {
        Matrix::new(self.tensor(name, &shape)?)
    }

    fn linear(&mut self, name: &str, shape: [usize; 2], has_bias: bool) -> Result<Linear> {
        let bias = has_bias.then(|| self.vector(&format!("{name}.bias"), shape[0])).transpose()?;
        Ok(Linear { weight: self.matrix(&format!("{name}.weight"), shape)?, bias })
    }

    fn layer(&mut self, config: &Config, index: usize) -> Result<Layer> {
        let name = |part: &str| format!("model.layers.{index}.{part}");
        let Config { hidden, inner, head_width, has_input_bias, has_output_bias, .. } = *config;
        let [queries, keys] = [config.heads, config.key_heads].map(|heads| heads * head_width);
        let attention_norm = self.vector(&name("input_layernorm.weight"), hidden)?;
        let mut norm = |of| self.vector(&name(&format!("self_attn.{of}_norm.weight")), head_width);
        Ok(Layer {
            attention_norm,
            head_norms: if config.has_head_norms { Some([norm("q")?, norm("k")?]) } else { None },
            query: self.linear(&name("self_attn.q_proj"), [queries, hidden], has_input_bias)?,
            key: self.linear(&name("self_attn.k_proj"), [keys, hidden], has_input_bias)?,
            value: self.linear(&name("self_attn.v_proj"), [keys, hidden], has_input_bias)?,
            attended: self.linear(&name("self_attn.o_proj"), [hidden, queries], has_output_bias)?,
            feed_forward_norm: self.vector(&name("post_attention_layernorm.weight"), hidden)?,
            gate: self.linear(&name("mlp.gate_proj"), [inner, hidden], false)?,
            up: self.linear(&name("mlp.up_proj"), [inner, hidden], false)?,
            down: self.linear(&name("mlp.down_proj"), [hidden, inner], false)?,
        })
    }
}

impl Network {
    pub(crate) fn load(config: Config, weights: &mut dyn Weights) -> Result<Self> {
        let mut loader = Loader(weights);
        let table = [config.vocabulary_size, config.hidden];
        let embedding = loader.matrix("model.embed_tokens.weight", table)?;
        let output = match config.is_tied {
            true => embedding.clone(),
            false => loader.matrix("lm_head.weight", table)?,
        };
        let layers = (0..config.layers).map(|index| loader.layer(&config, index));
        let layers = layers.collect::<Result<_>>()?;
        let norm = loader.vector("model.norm.weight", config.hidden)?;
        Ok(Network { config, embedding, layers, norm, output })
    }

    /// Reads `tokens` after the first `position` tokens of `cache`, whose later ones are dropped.
    /// Gives the logits after each of the last `count`. An error leaves `cache` as it was. With
    /// `parents`, each token follows that earlier one, and not the one before it.
    pub(crate) fn forward(
        &self,
        cache: &mut Cache,
        position: usize,
        tokens: &[TokenId],
        parents: Option<&[Option<usize>]>,
        count: usize,
    ) -> Result<Vec<Vec<f32>>> {
        let config = &self.config;
        if let Some(token) = tokens.iter().find(|&&id| id as usize >= config.vocabulary_size) {
            bail!("token {token} is not among the model's {}", config.vocabulary_size);
        }
        let in_line = Vec::from_iter((0..tokens.len()).map(|index| index.checked_sub(1)));
        let positions = Positions::new(config, position, parents.unwrap_or(&in_line))?;
        let mut states = self.embedding.rows(tokens)?;
        let mut extended = Vec::with_capacity(self.layers.len());
        for (index, layer) in self.layers.iter().enumerate() {
            let earlier = cache.0.get(index).filter(|_| position > 0);
            let (attended, all) = layer.attend(config, &states, earlier, &positions)?;
            extended.push(all);
            states = (states + attended)?;
            states = (&states + layer.feed_forward(config, &states)?)?;
        }
        let last = states.narrow(0, tokens.len() - count, count)?;
        let logits = self.output.times(&rms_norm(&last, &self.norm, config.epsilon)?)?;
        let logits = logits.to_vec2()?;
        cache.0 = extended;
        Ok(logits)
    }
}

impl Positions {
    fn new(config: &Config, first: usize, parents: &[Option<usize>]) -> Result<Self> {
        let (count, width) = (parents.len(), first + parents.len());
        let (mut places, mut mask) = (Vec::new(), vec![f32::NEG_INFINITY; count * width]);
        for (token, &parent) in parents.iter().enumerate() {
            match parent {
                Some(parent) if parent >= token => bail!("token {token} follows a later one"),
                Some(parent) => {
                    mask.copy_within(parent * width..(parent + 1) * width, token * width)
                }
                None => mask[token * width..][..first].fill(0.0),
            }
            mask[token * width + first + token] = 0.0;
            places.push(parent.map_or(first, |parent| places[parent] + 1));
        }
        let turns = |at| config.frequencies.iter().map(move |frequency| at as f32 * frequency);
        let angles = Tensor::from_iter(places.into_iter().flat_map(turns), &Device::Cpu)?;
        let angles = angles.reshape((count, config.frequencies.len()))?;
        let mask = Tensor::from_vec(mask, (count, width), &Device::Cpu)?;
        Ok(Positions { first, cos: angles.cos()?, sin: angles.sin()?, mask })
    }
}

impl Layer {
    /// What attention adds to `states`, and the keys and values of all the tokens.
    fn attend(
        &self,
        config: &Config,
        states: &Tensor,
        earlier: Option<&[Tensor; 2]>,
        positions: &Positions,
    ) -> Result<(Tensor, [Tensor; 2])> {
        let Config { heads, key_heads, head_width, epsilon, .. } = *config;
        let count = states.dim(0)?;
        let input = rms_norm(states, &self.attention_norm, epsilon)?;
        let by_head = |linear: &Linear| {
            linear.apply(&input)?.reshape((count, (), head_width))?.transpose(0, 1)?.contiguous()
        };
        let rotated = |linear, which: usize| {
            let mut vectors = by_head(linear)?;
            if let Some(norms) = &self.head_norms {
                vectors = rms_norm(&vectors, &norms[which], epsilon)?;
            }
            let rotate = if config.rotates_neighbours { rope_i } else { rope };
            rotate(&vectors.unsqueeze(0)?, &positions.cos, &positions.sin)?.squeeze(0)
        };
        let mut all = [rotated(&self.key, 1)?, by_head(&self.value)?];
        for (all, earlier) in all.iter_mut().zip(earlier.into_iter().flatten()) {
            *all = Tensor::cat(&[&earlier.narrow(1, 0, positions.first)?.contiguous()?, all], 1)?;
        }
        let [keys, values] = &all;
        // The heads that share a key are stacked, so that no key is copied for each of them.
        let queries = rotated(&self.query, 0)?.reshape((key_heads, (), head_width))?;
        let scores = (queries * (head_width as f64).powf(-0.5))?.matmul(&keys.t()?)?;
        let scores = scores.reshape((heads, count, ()))?.broadcast_add(&positions.mask)?;
        let weights = softmax_last_dim(&scores)?.reshape((key_heads, (), keys.dim(1)?))?;
        let mixed = weights.matmul(values)?.reshape((heads, count, head_width))?;
        Ok((self.attended.apply(&mixed.transpose(0, 1)?.reshape((count, ()))?)?, all))
    }

    fn feed_forward(&self, config: &Config, states: &Tensor) -> Result<Tensor> {
        let input = rms_norm(states, &self.feed_forward_norm, config.epsilon)?;
        self.down.apply(&(self.gate.apply(&input)?.silu()? * self.up.apply(&input)?)?)
    }
}

impl Linear {
    fn apply(&self, input: &Tensor) -> Result<Tensor> {
        let product = self.weight.times(input)?;
        match &self.bias {
            Some(bias) => product.broadcast_add(bias),
            None => Ok(product),
        }
    }
}
