//! The tokenizer that a GGUF file describes.
//!
//! candle has such a reader too, but it lacks SentencePiece, and splits words as GPT-2 does for
//! every model that it does not know, Llama 3 and SmolLM among them.

use std::collections::HashMap;

use serde_json::{Value, json};
use tokenizers::Tokenizer;

use super::{Entry, Gguf};
use crate::error::{Context, Error, Result};

const GPT2_WORDS: &str =
    r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+";

const NORMAL: i32 = 1;
const UNKNOWN: i32 = 2;
const CONTROL: i32 = 3;
const USER_DEFINED: i32 = 4;

/// The patterns that split a text into words, one after the other, and whether a word that is a
/// token is taken as it is. A GGUF file gives only a name for them.
fn splitting(name: &str) -> Option<(Vec<String>, bool)> {
    let spaces = r"\s*[\r\n]+|\s+(?!\S)|\s+";
    let with_digits = |digits: &str| {
        let words = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+";
        vec![format!(r"{words}|\p{{N}}{digits}| ?[^\s\p{{L}}\p{{N}}]+[\r\n]*|{spaces}")]
    };
    Some(match name {
        "llama3" | "llama-v3" | "llama-bpe" | "falcon3" => (with_digits("{1,3}"), true),
        "qwen2" | "deepseek-r1-qwen" => (with_digits(""), false),
        "smollm" | "starcoder" => (vec![r"\p{N}".into(), GPT2_WORDS.into()], false),
        "gpt-2" => (vec![GPT2_WORDS.into()], false),
        "tekken" => {
            let lead = r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]";
            let lower = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]";
            let rest = r"\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*";
            (vec![format!("{lead}*{lower}+|{lead}+{lower}*|{rest}|{spaces}")], true)
        }
        _ => return None,
    })
}

impl Gguf {
    pub(crate) fn tokenizer(&self) -> Result<Tokenizer> {
        let tokens = self.list("tokenizer.ggml.tokens", Entry::to_string)?;
        let types = self.list("tokenizer.ggml.token_type", Entry::to_i32)?;
        let ids: HashMap<&str, usize> =
            tokens.iter().map(|token| token.as_str()).zip(0..).collect();
        let kind = self.setting("tokenizer.ggml.model");
        let mut file = match kind.as_str() {
            Some("gpt2") => self.byte_level()?,
            Some("llama") => self.sentencepiece(&tokens, &types, &ids)?,
            _ => {
                return Err(Error::new(format!(
                    "tokenizer.ggml.model is {kind}, which cannot run"
                )));
            }
        };
        let all = (0..).zip(&tokens).zip(types);
        let added = all.filter(|(_, kind)| [UNKNOWN, CONTROL, USER_DEFINED].contains(kind));
        let added = added.map(|((id, token), kind)| {
            json!({
                "id": id, "content": token, "special": kind != USER_DEFINED,
                "single_word": false, "lstrip": false, "rstrip": false, "normalized": false,
            })
        });
        file["added_tokens"] = added.collect();
        file["model"]["vocab"] = json!(ids);
        file.to_string().parse().about("the tokenizer is not valid")
    }

    /// A `tokenizer.json` like GPT-2's, without its tokens.
    fn byte_level(&self) -> Result<Value> {
        let name = self.setting("tokenizer.ggml.pre");
        let unknown = || Error::new(format!("tokenizer.ggml.pre is {name}, which cannot run"));
        let (patterns, takes_words) = name.as_str().and_then(splitting).ok_or_else(unknown)?;
        let splits = patterns.iter().map(|pattern| {
            json!({"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": false})
        });
        let bytes = json!({
            "type": "ByteLevel", "add_prefix_space": false, "trim_offsets": false, "use_regex": false,
        });
        let merges = self.list("tokenizer.ggml.merges", Entry::to_string)?;
        Ok(json!({
            "pre_tokenizer": {"type": "Sequence", "pretokenizers": Value::from_iter(splits.chain([bytes]))},
            "model": {"type": "BPE", "merges": merges, "ignore_merges": takes_words},
        }))
    }

    /// A `tokenizer.json` like Llama 2's, without its tokens. SentencePiece has no list of merges:
    /// it joins the two neighbours whose joined piece has the highest score.
    fn sentencepiece(
        &self,
        tokens: &[&String],
        types: &[i32],
        ids: &HashMap<&str, usize>,
    ) -> Result<Value> {
        let scores = self.list("tokenizer.ggml.scores", Entry::to_f32)?;
        let pieces = tokens.iter().zip(scores).zip(types).filter(|&(_, &kind)| kind == NORMAL);
        let mut pieces = Vec::from_iter(pieces.map(|(piece, _)| piece));
        pieces.sort_by(|(_, first), (_, second)| second.total_cmp(first));
        let halves = pieces
            .iter()
            .flat_map(|(piece, _)| piece.char_indices().skip(1).map(|(at, _)| piece.split_at(at)));
        let merges =
            halves.filter(|(left, right)| ids.contains_key(left) && ids.contains_key(right));
        let mut steps =
            vec![json!({"type": "Replace", "pattern": {"String": " "}, "content": "▁"})];
        if self.setting("tokenizer.ggml.add_space_prefix") != false {
            steps.push(json!({"type": "Prepend", "prepend": "▁"}));
        }
        Ok(json!({
            "normalizer": {"type": "Sequence", "normalizers": steps},
            "model": {"type": "BPE", "merges": Vec::from_iter(merges), "byte_fallback": true},
        }))
    }
}
