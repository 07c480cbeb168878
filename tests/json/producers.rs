//! Schemas as Pydantic, zod and schemars write them. The scripts in `producers/` print the files
//! there, and each library itself says which texts are valid.

use std::collections::{BTreeMap, BTreeSet};

use maskwright::{Grammar, GrammarOptions};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::common::json::{accepts, compile, crossing_tokens};
use crate::common::reference::random_walks;

#[test]
fn pydantic_and_zod_agree_with_the_masks() {
    let files = [include_str!("producers/pydantic.jsonl"), include_str!("producers/zod.jsonl")];
    for line in files.iter().flat_map(|file| file.lines()) {
        let case: Value = serde_json::from_str(line).unwrap();
        let compiled = compile(&case["grammar"].to_string(), &GrammarOptions::new());
        for (list, valid) in [("accept", true), ("reject", false)] {
            let texts = case[list].as_array().unwrap();
            assert!(!texts.is_empty());
            for text in texts {
                assert_eq!(
                    accepts(&compiled, text.as_str().unwrap()),
                    valid,
                    "{}: {text}",
                    case["id"]
                );
            }
        }
    }
}

#[derive(Deserialize, JsonSchema, Serialize)]
#[serde(tag = "op")]
enum Filter {
    Range { bounds: (i8, u16), ratio: Option<f32> },
    Among { names: BTreeSet<String>, weights: BTreeMap<String, u8> },
    Not { inner: Box<Filter> },
}

#[test]
fn schemars_types_round_trip() {
    let schema = serde_json::to_string(&schemars::schema_for!(Filter)).unwrap();
    let compiled = compile(&schema, &GrammarOptions::new().key_order(maskwright::KeyOrder::Any));
    let range = Filter::Range { bounds: (-128, 65535), ratio: Some(0.25) };
    let among = Filter::Among {
        names: ["a".into(), "b".into()].into(),
        weights: [("é".into(), 255)].into(),
    };
    for filter in [among, Filter::Not { inner: Box::new(range) }] {
        assert!(accepts(&compiled, &serde_json::to_string(&filter).unwrap()));
        assert!(accepts(&compiled, &serde_json::to_string_pretty(&filter).unwrap()));
    }
    assert!(!accepts(&compiled, r#"{"op":"Range","bounds":[128,0]}"#));
    assert!(!accepts(&compiled, r#"{"op":"Among","names":["a","a"],"weights":{}}"#));

    let grammar =
        Grammar::from_json_schema_with(&schema, &GrammarOptions::new().closed_objects(true))
            .unwrap();
    let mut walks = random_walks(&grammar, &crossing_tokens(), 0..20, 200);
    walks.retain(|walk| walk.finished);
    assert!(walks.len() >= 5);
    for walk in walks {
        let parsed = serde_json::from_slice::<Filter>(&walk.text);
        parsed.unwrap_or_else(|error| panic!("{}: {error}", walk.text.escape_ascii()));
    }
}
