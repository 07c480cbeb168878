//! Real vocabularies, which `scripts/setup` fetches, and two small made-up ones.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use maskwright::{Token, TokenId, Vocabulary};

/// The real vocabularies that come as a `tokenizer.json`: byte-level BPE with and without every
/// byte, Unigram, and SentencePiece with byte fallback.
pub const TOKENIZER_JSON: [&str; 4] = ["gpt2", "smollm2", "t5", "mistral"];

/// Every real vocabulary.
pub const ALL: [&str; 8] =
    ["gpt2", "smollm2", "t5", "mistral", "tekken", "llama3", "cl100k", "o200k"];

/// The path of a fetched file, such as `gpt2.json`.
pub fn path(file: &str) -> PathBuf {
    let folders = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors();
    let mut paths = folders.map(|folder| folder.join("target/vocabularies").join(file));
    let path = paths.find(|path| path.is_file());
    path.unwrap_or_else(|| panic!("target/vocabularies/{file} is missing: run `scripts/setup`"))
}

/// The text of a fetched file.
pub fn read(file: &str) -> String {
    fs::read_to_string(path(file)).unwrap()
}

/// One of [`ALL`], loaded once for each test binary.
pub fn real(name: &str) -> Vocabulary {
    static LOADED: [OnceLock<Vocabulary>; ALL.len()] = [const { OnceLock::new() }; ALL.len()];
    let index = ALL.iter().position(|known| *known == name).expect("a name in `ALL`");
    LOADED[index].get_or_init(|| load(name)).clone()
}

fn load(name: &str) -> Vocabulary {
    let json = |eos| Vocabulary::from_tokenizer_json(&read(&format!("{name}.json")), &[eos]);
    let ranks = |specials: &[(&str, TokenId)], eos: &[TokenId]| {
        Vocabulary::from_tiktoken(&read(&format!("{name}.tiktoken")), specials, eos)
    };
    let loaded = match name {
        "gpt2" => json(50256),
        "smollm2" | "mistral" => json(2),
        "t5" => json(1),
        "tekken" => ranks(&[("<unk>", 0), ("<s>", 1), ("</s>", 2)], &[2]),
        "llama3" => {
            let specials = [
                ("<|begin_of_text|>", 128000),
                ("<|end_of_text|>", 128001),
                ("<|eot_id|>", 128009),
                ("<|reserved|>", 128255),
            ];
            ranks(&specials, &[128001, 128009])
        }
        "cl100k" => ranks(&[("<|endoftext|>", 100257), ("<|endofprompt|>", 100276)], &[100257]),
        "o200k" => ranks(&[("<|endoftext|>", 199999), ("<|endofprompt|>", 200018)], &[199999]),
        _ => unreachable!("{name} is in `ALL`"),
    };
    loaded.unwrap_or_else(|error| panic!("{name}: {error}"))
}

/// Token `b` is the byte `b`, and 256 is end-of-sequence.
pub fn single_bytes() -> Vocabulary {
    bytes_and(&[])
}

/// [`single_bytes`], then `words` from id 257 on.
pub fn bytes_and(words: &[&[u8]]) -> Vocabulary {
    let bytes = (0..=255).map(|byte| Token::Text(vec![byte]));
    let words = words.iter().map(|word| Token::Text(word.to_vec()));
    Vocabulary::new(bytes.chain([Token::Control("<eos>".into())]).chain(words), &[256]).unwrap()
}
