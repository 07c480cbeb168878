//! The library's own reading of `tokenizer.json` agrees with the `tokenizers` crate.

#[allow(dead_code)]
#[path = "../../../tests/common/vocabularies.rs"]
mod vocabularies;

use maskwright::{TokenId, Vocabulary};
use serde_json::{Value, json};
use tokenizers::Tokenizer;

fn decode(vocabulary: &Vocabulary, ids: &[TokenId]) -> Vec<u8> {
    let texts = ids.iter().flat_map(|&id| vocabulary.text(id).unwrap_or_default());
    let mut bytes: Vec<u8> = texts.copied().collect();
    if vocabulary.drops_leading_space() && bytes.starts_with(b" ") {
        bytes.remove(0);
    }
    bytes
}

/// Every token, both at the start of a text and after another.
fn assert_tokens_agree(name: &str, vocabulary: &Vocabulary, tokenizer: &Tokenizer) {
    assert_eq!(vocabulary.size(), tokenizer.get_vocab_size(true), "{name}");
    let letter = tokenizer.token_to_id("a").unwrap();
    for id in 0..vocabulary.size() as TokenId {
        for ids in [&[id][..], &[letter, id]] {
            let ours = String::from_utf8_lossy(&decode(vocabulary, ids)).into_owned();
            assert_eq!(ours, tokenizer.decode(ids, true).unwrap(), "{name}: {ids:?}");
        }
    }
}

#[test]
fn every_real_token_decodes_alike() {
    for name in vocabularies::TOKENIZER_JSON {
        let tokenizer = vocabularies::read(&format!("{name}.json")).parse().unwrap();
        assert_tokens_agree(name, &vocabularies::real(name), &tokenizer);
    }
}

/// A lone byte above 0x7F decodes to U+FFFD whichever it is, so these are checked within characters.
#[test]
fn tokens_that_split_characters_spell_the_text() {
    let text: String = ('\u{1}'..='\u{7ff}').chain(('\u{800}'..=char::MAX).step_by(2039)).collect();
    for name in ["gpt2", "mistral"] {
        let tokenizer: Tokenizer = vocabularies::read(&format!("{name}.json")).parse().unwrap();
        let encoding = tokenizer.encode(text.as_str(), false).unwrap();
        assert_eq!(
            decode(&vocabularies::real(name), encoding.get_ids()),
            text.as_bytes(),
            "{name}"
        );
    }
}

#[test]
fn every_supported_decoder_and_added_token_decodes_alike() {
    let sequence = |steps: &[&Value]| json!({"type": "Sequence", "decoders": steps});
    let metaspace =
        |scheme| json!({"type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme});
    let replace = json!({"type": "Replace", "pattern": {"String": "▁"}, "content": " "});
    let strip = |start| json!({"type": "Strip", "content": " ", "start": start, "stop": 0});
    let (bytes, fuse) = (json!({"type": "ByteFallback"}), json!({"type": "Fuse"}));
    let decoders = [
        json!({"type": "ByteLevel", "add_prefix_space": true, "trim_offsets": true}),
        metaspace("always"),
        metaspace("first"),
        metaspace("never"),
        sequence(&[&replace, &bytes, &fuse]),
        sequence(&[&replace, &bytes, &fuse, &strip(0)]),
        sequence(&[&sequence(&[&replace, &bytes]), &fuse, &strip(1)]),
    ];
    let added = |id, content, special, normalized| {
        json!({"id": id, "content": content, "special": special, "normalized": normalized,
               "single_word": false, "lstrip": false, "rstrip": false})
    };
    for decoder in decoders {
        let file = json!({
            "added_tokens": [
                added(7, "</s>", true, false),
                added(8, "<think>", false, false),
                added(9, "Ġx y", false, false),
                added(10, "word", false, true),
            ],
            "normalizer": {"type": "Sequence", "normalizers": [
                {"type": "Prepend", "prepend": "▁"},
                {"type": "Replace", "pattern": {"String": " "}, "content": "▁"},
            ]},
            "decoder": decoder,
            "model": {"type": "BPE", "merges": [], "vocab": {
                "a": 0, "▁b": 1, "Ġc": 2, "<0x41>": 3, "<0x4>": 4, "<0x20>": 5, "é中": 6,
            }},
        });
        let vocabulary = Vocabulary::from_tokenizer_json(&file.to_string(), &[7]).unwrap();
        assert_tokens_agree(&decoder.to_string(), &vocabulary, &file.to_string().parse().unwrap());
    }
}
