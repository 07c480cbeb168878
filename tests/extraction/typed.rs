//! What the masks of a type allow must deserialize.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::Debug;
use std::net::IpAddr;
use std::num::{NonZeroI8, NonZeroU16};

use maskwright::{ErrorKind, Extractor, GenerateOptions, Grammar, GrammarOptions, Whitespace};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Scripted;
use crate::common::json::accepts;
use crate::common::vocabularies::{bytes_and, single_bytes};

macro_rules! types {
    ($($item:item)*) => { $(#[derive(Debug, Deserialize, JsonSchema, PartialEq, Serialize)] $item)* };
}

types! {
    struct Person { name: String, age: u8, nickname: Option<char> }
    enum External { Unit, One(i16), Two(u8, bool), Map { by_id: HashMap<u16, bool> } }
    #[serde(tag = "kind")]
    enum Internal { Unit, Person(Person), Map { by_id: HashMap<u16, bool> } }
    #[serde(tag = "t", content = "c")]
    enum Adjacent { Unit, One(u32), Map(HashMap<i8, bool>) }
    #[serde(untagged)]
    enum Untagged { Small(u8), Text(String), Pair { a: i8, b: f32 } }
    struct Flat { id: u8, #[serde(flatten)] rest: Internal }
    struct Tree { value: i8, children: Vec<Tree>, by_id: BTreeMap<u8, Box<Tree>> }
}

#[track_caller]
fn survives_random_models<T: JsonSchema + DeserializeOwned + Debug>() {
    let vocabulary = bytes_and(&[b"99", b"000", b"-0", b"\":", b"e3"]);
    for seed in 0..12 {
        let mut extractor = Extractor::new(Scripted::random(&vocabulary, seed))
            .options(GenerateOptions::new().max_tokens(150))
            .grammar_options(GrammarOptions::new().whitespace(Whitespace::Compact));
        let value = extractor.extract::<T>("");
        assert!(value.is_ok(), "{value:?} for {:?}", extractor.last_output().map(|o| &o.text));
    }
}

#[test]
fn scalars_deserialize() {
    survives_random_models::<(u8, i8, u16, i32, u64)>();
    survives_random_models::<(i128, u128, isize)>();
    survives_random_models::<(f32, f64)>();
    survives_random_models::<(char, (), NonZeroI8, NonZeroU16, IpAddr)>();
}

#[test]
fn containers_deserialize() {
    survives_random_models::<(BTreeSet<u8>, [bool; 2], Option<Vec<u8>>)>();
    survives_random_models::<HashMap<u8, BTreeMap<NonZeroI8, bool>>>();
    survives_random_models::<(Person, Tree)>();
}

#[test]
fn enums_in_each_tagging_deserialize() {
    survives_random_models::<External>();
    survives_random_models::<Internal>();
    survives_random_models::<Adjacent>();
    survives_random_models::<Untagged>();
    survives_random_models::<Flat>();
}

#[track_caller]
fn has_the_keys_that_serde_reads<T: JsonSchema + DeserializeOwned>(template: &str) {
    let grammar = Grammar::from_type::<T>(&GrammarOptions::new()).unwrap();
    let compiled = grammar.compile(&single_bytes()).unwrap();
    let edges = [8, 15, 16, 31, 32, 63, 64].into_iter().flat_map(|bit| [1i128 << bit, -1 << bit]);
    let numbers = (-300..300).chain(edges.flat_map(|edge| edge - 1..=edge + 1));
    for key in numbers.map(|number| number.to_string()).chain(["01", "", "a"].map(String::from)) {
        let text = template.replace("KEY", &key);
        assert_eq!(accepts(&compiled, &text), serde_json::from_str::<T>(&text).is_ok(), "{text}");
    }
}

#[test]
fn integer_keys_have_their_types_range() {
    has_the_keys_that_serde_reads::<HashMap<u64, u8>>(r#"{"KEY":1}"#);
    has_the_keys_that_serde_reads::<Vec<HashMap<NonZeroU16, u8>>>(r#"[{"KEY":1}]"#);
    has_the_keys_that_serde_reads::<HashMap<u8, HashMap<i32, u8>>>(r#"{"7":{"KEY":1}}"#);
    has_the_keys_that_serde_reads::<(Person, HashMap<i16, u8>)>(
        r#"[{"name":"","age":1},{"KEY":1}]"#,
    );
    has_the_keys_that_serde_reads::<External>(r#"{"Map":{"by_id":{"KEY":true}}}"#);
    has_the_keys_that_serde_reads::<Adjacent>(r#"{"t":"Map","c":{"KEY":true}}"#);
    has_the_keys_that_serde_reads::<Internal>(r#"{"kind":"Map","by_id":{"KEY":true}}"#);
}

#[test]
fn the_models_value_comes_back() {
    let saying = |text| Extractor::new(Scripted::saying(&single_bytes(), text));
    let person = saying(r#"{"name": "Maria", "age": 34}"#).extract::<Person>("").unwrap();
    assert_eq!(person, Person { name: "Maria".into(), age: 34, nickname: None });
    let escaped = saying(r#"{"\u002D\u0031":"\\u0031\n"}"#).extract::<HashMap<i8, String>>("");
    assert_eq!(escaped.unwrap(), [(-1, "\\u0031\n".into())].into());
    let refused = saying(r#""x""#).extract::<std::net::SocketAddr>("").unwrap_err();
    assert_eq!(refused.kind(), ErrorKind::Unsupported);
}
