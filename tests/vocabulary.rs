//! Loading vocabularies. `crates/model/tests/decoders.rs` compares them with the `tokenizers` crate.

mod common;

use std::fs;
use std::path::{Path, PathBuf};

use common::vocabularies::{path, real};
use maskwright::{ErrorKind, Result, Token, TokenId, Vocabulary};
use serde_json::{Value, json};

fn texts(vocabulary: &Vocabulary) -> Vec<Option<&[u8]>> {
    (0..vocabulary.size() as TokenId).map(|id| vocabulary.text(id)).collect()
}

fn tokenizer(decoder: Value) -> Value {
    json!({
        "added_tokens": [
            {"id": 3, "content": "</s>", "special": true},
            {"id": 5, "content": "<think>", "special": false},
        ],
        "decoder": decoder,
        "model": {"unk_token": "<unk>", "vocab": {"<unk>": 0, "Ġa": 1, "b": 2}},
    })
}

fn byte_level() -> Value {
    tokenizer(json!({"type": "ByteLevel"}))
}

fn folder_with(name: &str, files: &[(&str, &str)]) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("vocabulary").join(name);
    fs::create_dir_all(&folder).unwrap();
    files.iter().for_each(|(file, text)| fs::write(folder.join(file), text).unwrap());
    folder
}

#[track_caller]
fn assert_fails(loaded: Result<Vocabulary>, words: &str) {
    let error = loaded.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Vocabulary);
    assert!(error.to_string().contains(words), "{error}");
}

#[test]
fn real_vocabularies_have_their_known_sizes_and_tokens() {
    let known: [(&str, usize, TokenId, &str, usize, bool); 8] = [
        ("gpt2", 50257, 262, " the", 256, false),
        ("smollm2", 49152, 260, " the", 235, false),
        ("t5", 32100, 8, " the", 88, true),
        ("mistral", 32000, 272, " the", 256, true),
        ("tekken", 131072, 1278, " the", 256, false),
        ("llama3", 128256, 279, " the", 256, false),
        ("cl100k", 100277, 279, " the", 256, false),
        ("o200k", 200019, 290, " the", 256, false),
    ];
    for (name, size, id, text, bytes, drops_space) in known {
        let vocabulary = real(name);
        let texts = texts(&vocabulary);
        assert_eq!(vocabulary.size(), size, "{name}");
        assert_eq!(vocabulary.text(id), Some(text.as_bytes()), "{name}");
        let single = (0..=255).filter(|&byte| texts.contains(&Some(&[byte])));
        assert_eq!(single.count(), bytes, "{name}");
        assert_eq!(vocabulary.drops_leading_space(), drops_space, "{name}");
    }
}

#[test]
fn byte_fallback_gives_two_ids_the_same_bytes() {
    let vocabulary = real("mistral");
    assert_eq!(texts(&vocabulary).iter().filter(|text| **text == Some(b"a")).count(), 2);
}

#[test]
fn special_and_unknown_tokens_are_controls_and_other_added_tokens_are_text() {
    let vocabulary = Vocabulary::from_tokenizer_json(&byte_level().to_string(), &[3]).unwrap();
    let expected: [Option<&[u8]>; 6] =
        [None, Some(b" a"), Some(b"b"), None, None, Some(b"<think>")];
    assert_eq!(texts(&vocabulary), expected);
    assert_eq!(vocabulary.controls().collect::<Vec<_>>(), [(0, "<unk>"), (3, "</s>")]);
}

#[test]
fn end_of_sequence_ids_are_checked_and_never_text() {
    let tokens = || [b"a", b"b", b"c"].map(|text| Token::Text(text.to_vec()));
    let vocabulary = Vocabulary::new(tokens(), &[2, 0, 2]).unwrap();
    assert_eq!(vocabulary.eos_ids(), [0, 2]);
    assert_eq!(texts(&vocabulary), [None, Some(&b"b"[..]), None]);
    assert_fails(Vocabulary::new(tokens(), &[]), "no end-of-sequence id");
    assert_fails(Vocabulary::new(tokens(), &[3]), "id 3 is past the 3 tokens");
}

#[test]
fn files_saved_on_windows_read_the_same() {
    let ranks = |text| Vocabulary::from_tiktoken(text, &[("<eos>", 2)], &[2]).unwrap();
    let saved = ranks("\u{feff}YQ==\t0\r\n\r\n  Yg==  1 \r\n\r\n");
    assert_eq!(texts(&saved), texts(&ranks("YQ== 0\nYg== 1")));

    let json = |text: String| Vocabulary::from_tokenizer_json(&text, &[3]).unwrap();
    let saved = json(format!("\u{feff}{:#}\n", byte_level()).replace('\n', "\r\n"));
    assert_eq!(texts(&saved), texts(&json(byte_level().to_string())));
}

#[test]
fn broken_ranks_are_refused_with_their_line() {
    let load = |ranks| Vocabulary::from_tiktoken(ranks, &[("<eos>", 9)], &[9]);
    assert_fails(load("YQ== 0\nYg=="), "line 2, column 1: expected a token");
    assert_fails(load("YQ== 0\n\n?? 1"), "line 3, column 1: the token is not base64");
    assert_fails(load("YQ== -1"), "whole number");
    assert_fails(load("YQ== 0\nYg== 0"), "two tokens have id 0");
    assert_fails(load("YQ== 9"), "two tokens have id 9");
    assert_fails(load("YQ== 4000000000"), "too large");
    assert_fails(load("\n"), "no tokens");
}

#[test]
fn broken_tokenizer_files_are_refused_with_the_cause() {
    let load = |text: &str| Vocabulary::from_tokenizer_json(text, &[0]);
    assert_fails(load("{\n\"model\": "), "line 2");
    assert_fails(load("{}"), "missing field `model`");
    assert_fails(load(r#"{"model": {"vocab": {"a": -1}}}"#), "`vocab` is neither");
    assert_fails(load(&format!(r#"{{"decoder": {}"#, "[".repeat(100_000))), "recursion limit");
    let mut file = byte_level();
    file["model"]["vocab"]["c"] = json!(2);
    assert_fails(load(&file.to_string()), "two tokens have id 2");
    file["model"]["vocab"]["c"] = json!(u32::MAX);
    assert_fails(load(&file.to_string()), "too large");
}

#[test]
fn decoders_that_give_a_token_no_fixed_bytes_are_refused() {
    let strip = json!({"type": "Strip", "content": " ", "start": 1, "stop": 0});
    let replace = json!({"type": "Replace", "pattern": {"String": "ab"}, "content": "c"});
    for (decoder, words) in [
        (json!(null), "no decoder"),
        (json!({"type": "WordPiece", "prefix": "##"}), "WordPiece"),
        (json!({"type": "BPEDecoder", "suffix": "</w>"}), "BPEDecoder"),
        (json!({"type": "Replace", "pattern": {"Regex": "a+"}, "content": ""}), "Replace"),
        (json!({"type": "Sequence", "decoders": [{"type": "Fuse"}, replace]}), "Replace"),
        (strip, "Strip"),
    ] {
        assert_fails(Vocabulary::from_tokenizer_json(&tokenizer(decoder).to_string(), &[3]), words);
    }
}

#[test]
fn steps_that_double_a_token_again_and_again_are_refused() {
    let doubling =
        vec![json!({"type": "Replace", "pattern": {"String": "a"}, "content": "aa"}); 40];
    let decoded = tokenizer(json!({"type": "Sequence", "decoders": doubling}));
    let mut normalised = byte_level();
    normalised["normalizer"] = json!({"type": "Sequence", "normalizers": doubling});
    for file in [decoded, normalised] {
        assert_fails(Vocabulary::from_tokenizer_json(&file.to_string(), &[0]), "times as long");
    }
}

#[test]
fn a_file_takes_its_end_of_sequence_ids_from_the_configs_beside_it() {
    let files = [
        ("tokenizer.json", &*byte_level().to_string()),
        ("generation_config.json", r#"{"eos_token_id": [0, 5]}"#),
        ("config.json", r#"{"eos_token_id": null}"#),
        ("tokenizer_config.json", r#"{"eos_token": {"content": "</s>"}}"#),
    ];
    let path = folder_with("configured", &files).join("tokenizer.json");
    assert_eq!(Vocabulary::from_file(&path, &[]).unwrap().eos_ids(), [0, 5]);
    assert_eq!(Vocabulary::from_file(&path, &[2]).unwrap().eos_ids(), [2]);

    let alone = folder_with("alone", &files[..1]);
    assert_fails(Vocabulary::from_file(alone.join("tokenizer.json"), &[]), "no end-of-sequence id");
    assert_fails(Vocabulary::from_file(alone.join("absent.json"), &[0]), "absent.json");
    let wrong = [files[0], ("tokenizer_config.json", r#"{"eos_token": "<end>"}"#)];
    let path = folder_with("wrong", &wrong).join("tokenizer.json");
    assert_fails(Vocabulary::from_file(path, &[]), r#"eos_token "<end>" is not a token"#);
}

#[test]
fn the_first_config_that_names_a_token_decides_the_end_of_sequence() {
    let tokenizer = byte_level().to_string();
    let cases: [(&str, &str, &[u32]); 8] = [
        (r#"{"eos_token_id": 5}"#, r#"{"eos_token_id": 1}"#, &[5]),
        (r#"{"eos_token_id": 5}"#, r#"{"eos_token_id": 900000}"#, &[5]),
        (r#"{"eos_token_id": 5}"#, "not JSON", &[5]),
        (r#"{"eos_token_id": [900000, 5, -1]}"#, "{}", &[5]),
        ("{}", r#"{"eos_token_id": [1, 2], "text_config": {"eos_token_id": 5}}"#, &[1, 2]),
        (r#"{"eos_token_id": null}"#, r#"{"text_config": {"eos_token_id": 5}}"#, &[5]),
        ("{}", r#"{"eos_token_id": 900000}"#, &[3]),
        (r#"{"eos_token_id": []}"#, "{}", &[3]),
    ];
    for (generation, config, expected) in cases {
        let files = [
            ("tokenizer.json", tokenizer.as_str()),
            ("generation_config.json", generation),
            ("config.json", config),
            ("tokenizer_config.json", r#"{"eos_token": "</s>"}"#),
        ];
        let path = folder_with("ranked", &files).join("tokenizer.json");
        let vocabulary = Vocabulary::from_file(path, &[]).unwrap();
        assert_eq!(vocabulary.eos_ids(), expected, "{generation} and {config}");
    }
}

#[test]
fn an_added_token_that_is_marked_as_a_control_token_matches_no_text() {
    let mut file = byte_level();
    file["added_tokens"][1]["control"] = json!(true);
    let vocabulary = Vocabulary::from_tokenizer_json(&file.to_string(), &[3]).unwrap();
    assert_eq!(vocabulary.text(5), None);
}

#[test]
fn a_file_of_ranks_grows_to_hold_end_of_sequence() {
    let path = folder_with("ranks", &[("ranks", "YQ== 0\nYg== 1\n")]).join("ranks");
    assert_eq!(Vocabulary::from_file(&path, &[]).unwrap().eos_ids(), [2]);
    assert_eq!(Vocabulary::from_file(&path, &[7]).unwrap().size(), 8);
}

#[test]
fn the_mask_of_the_ends_fills_any_number_of_words() {
    let vocabulary =
        Vocabulary::new((0..70).map(|byte| Token::Text(vec![byte])), &[1, 65]).unwrap();
    let (mut padded, mut short) = ([u32::MAX; 4], [u32::MAX; 2]);
    vocabulary.fill_eos_mask(&mut padded);
    vocabulary.fill_eos_mask(&mut short);
    assert_eq!((padded, short), ([2, 0, 2, 0], [2, 0]));
}

fn from_bytes(name: &str, bytes: &[u8]) -> Result<Vocabulary> {
    let path = folder_with("bytes", &[]).join(name);
    fs::write(&path, bytes).unwrap();
    Vocabulary::from_file(path, &[])
}

/// `scripts/fetch_vocabularies.py` converts both, the first with SentencePiece's own library.
#[test]
fn sentencepiece_and_tekken_files_have_the_tokens_of_their_conversions() {
    for (file, converted, third) in
        [("mistral.model", "mistral", None), ("tekken.json", "tekken", Some("[INST]"))]
    {
        let (read, converted) = (Vocabulary::from_file(path(file), &[]).unwrap(), real(converted));
        assert!(texts(&read) == texts(&converted), "{file}");
        assert_eq!(read.eos_ids(), [2]);
        assert_eq!(read.drops_leading_space(), converted.drops_leading_space());
        assert_eq!(read.controls().nth(3).map(|(_, name)| name), third);
    }
}

#[test]
fn cut_off_and_foreign_files_are_refused_with_the_cause() {
    let model = fs::read(path("mistral.model")).unwrap();
    for length in (20..60).chain([model.len() / 2, model.len() - 1]) {
        assert_fails(from_bytes("cut.model", &model[..length]), "not a whole SentencePiece model");
    }
    assert_fails(from_bytes("cut.json", &fs::read(path("tekken.json")).unwrap()[..999]), "EOF");
    assert_fails(
        from_bytes("bare.json", br#"{"vocab": []}"#),
        "tekken.json: missing field `config`",
    );
    assert_fails(from_bytes("weights.zip", b"PK\x03\x04\0\0"), "expected a tokenizer.json");
    assert_fails(from_bytes("latin1.txt", b"caf\xe9"), "not UTF-8");
}

/// A GGUF header of this kind of tokenizer. Its first token ends the sequence.
fn gguf(kind: &str, tokens: &[(&str, u32)]) -> Vec<u8> {
    let text = |text: &str| [&(text.len() as u64).to_le_bytes(), text.as_bytes()].concat();
    let list = |kind: u32, items: Vec<Vec<u8>>| {
        [&kind.to_le_bytes()[..], &(items.len() as u64).to_le_bytes(), &items.concat()].concat()
    };
    let types = tokens.iter().map(|(_, kind)| kind.to_le_bytes().into());
    let entries = [
        ("general.scale", 6u32, 1.5f32.to_le_bytes().into()),
        ("tokenizer.ggml.model", 8, text(kind)),
        ("tokenizer.ggml.tokens", 9, list(8, tokens.iter().map(|(it, _)| text(it)).collect())),
        ("tokenizer.ggml.token_type", 9, list(5, types.collect())),
        ("tokenizer.ggml.eos_token_id", 4, vec![0; 4]),
    ];
    let mut file = [&b"GGUF\x03\0\0\0"[..], &[0; 8], &5u64.to_le_bytes()].concat();
    for (key, kind, value) in entries {
        file.extend([text(key), kind.to_le_bytes().into(), value].concat());
    }
    file
}

/// `crates/c/tests/llama.c` compares real files with llama.cpp.
#[test]
fn a_gguf_header_gives_tokens_of_every_type_and_the_ends_of_a_turn() {
    let tokens =
        [("</s>", 3), ("▁a", 1), ("Ġa", 1), ("<0x0A>", 6), ("▁b", 4), ("[PAD]", 5), ("<|end|>", 3)];
    let pieces = from_bytes("llama.gguf", &gguf("llama", &tokens)).unwrap();
    let expected = [None, Some(" a"), Some("Ġa"), Some("\n"), Some("▁b"), None, None];
    assert_eq!(texts(&pieces), expected.map(|text| text.map(str::as_bytes)));
    assert_eq!((pieces.eos_ids(), pieces.drops_leading_space()), (&[0, 6][..], true));

    let harmony = [&tokens[..], &[("<|call|>", 3)]].concat();
    let bytes = from_bytes("gpt2.gguf", &gguf("gpt2", &harmony)).unwrap();
    assert_eq!(bytes.text(2), Some(&b" a"[..]));
    assert_eq!((bytes.eos_ids(), bytes.drops_leading_space()), (&[0, 7][..], false));
}

#[test]
fn a_damaged_gguf_header_is_refused_with_the_cause() {
    let whole = gguf("llama", &[("</s>", 3), ("a", 1)]);
    for length in 4..whole.len() {
        assert_fails(from_bytes("cut.gguf", &whole[..length]), "cut off");
    }
    for at in 0..whole.len() {
        let mut damaged = whole.clone();
        damaged[at] ^= 0xFF;
        let kind = from_bytes("damaged.gguf", &damaged).err().map(|error| error.kind());
        assert!(kind.is_none_or(|kind| kind == ErrorKind::Vocabulary));
    }
    assert_fails(from_bytes("bert.gguf", &gguf("bert", &[])), r#"model is "bert""#);
    assert_fails(from_bytes("byte.gguf", &gguf("llama", &[("x", 6)])), "is not like <0x0A>");
}
