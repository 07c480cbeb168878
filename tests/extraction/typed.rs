//! What the masks of a type allow must deserialize.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::Debug;
use std::net::{IpAddr, SocketAddr, SocketAddrV4, SocketAddrV6};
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
    struct Wide { maybe: Option<i128>, many: Vec<u128>, small: u8 }
    struct FlatWide { own: i128, #[serde(flatten)] rest: Wide }
    struct Server { address: SocketAddr, others: (Option<SocketAddrV4>, SocketAddrV6) }
    struct Deep { inner: Option<Box<Deep>> }
    #[serde(try_from = "String")]
    struct Picky(String);
    struct Tree { value: i8, children: Vec<Tree>, by_id: BTreeMap<u8, Box<Tree>> }
}

impl TryFrom<String> for Picky {
    type Error = &'static str;

    fn try_from(_: String) -> Result<Self, Self::Error> {
        Err("never")
    }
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

#[test]
fn wide_integers_are_left_out_only_where_serde_cannot_read_them() {
    let compiled = Grammar::from_type::<FlatWide>(&GrammarOptions::new()).unwrap();
    let compiled = compiled.compile(&single_bytes()).unwrap();
    for text in [
        r#"{"own":-1,"maybe":null,"many":[],"small":1}"#,
        r#"{"own":-1,"maybe":1,"many":[],"small":1}"#,
        r#"{"own":-1,"many":[1],"small":1}"#,
    ] {
        let is_read = serde_json::from_str::<FlatWide>(text).is_ok();
        assert_eq!(accepts(&compiled, text), is_read, "{text}");
    }
    survives_random_models::<FlatWide>();
}

#[test]
fn socket_addresses_are_those_that_serde_reads() {
    survives_random_models::<Server>();
    let compiled = Grammar::from_type::<SocketAddr>(&GrammarOptions::new()).unwrap();
    let compiled = compiled.compile(&single_bytes()).unwrap();
    let hosts = "0.10.199.255 256.0.0.1 01.0.0.1 1.2.3 [::] [::1] [A:b::] [1:2:3:4:5:6:7:8] \
        [1:2:3:4:5:6:7::] [1:2:3:4::5:6:7:8] [1:2:3:4:5:6:7] [1::2::3] [12345::] ::1";
    for (host, port) in
        hosts.split(' ').flat_map(|host| ["0", "65535", "65536", ""].map(|p| (host, p)))
    {
        let text = format!("\"{host}:{port}\"");
        let is_read = serde_json::from_str::<SocketAddr>(&text).is_ok();
        assert_eq!(accepts(&compiled, &text), is_read, "{text}");
    }
}

#[test]
fn a_value_may_be_as_deep_as_the_masks_allow() {
    let text = r#"{"inner":"#.repeat(400) + "null" + &"}".repeat(400);
    let mut extractor = Extractor::new(Scripted::saying(&single_bytes(), &text))
        .options(GenerateOptions::new().max_tokens(5000));
    let deep = extractor.extract::<Deep>("").unwrap();
    assert_eq!(std::iter::successors(Some(&deep), |deep| deep.inner.as_deref()).count(), 400);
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
    let escaped = saying(r#"{"\u002D\u0031":"\\u0031\n"}"#)
        .extract_with::<HashMap<i8, String>>("", &GrammarOptions::new().plain_ascii(false));
    assert_eq!(escaped.unwrap(), [(-1, "\\u0031\n".into())].into());
    let refused = saying(r#""x""#).extract::<Picky>("").unwrap_err();
    assert_eq!(refused.kind(), ErrorKind::Unsupported);
}

#[test]
fn an_extractor_refuses_escaped_digits_unless_the_caller_allows_them() {
    let text = r#""\u0031.2.3.4""#;
    let says_it = |options: GrammarOptions| {
        let model = Scripted::saying(&single_bytes(), text);
        let mut extractor = Extractor::new(model).options(GenerateOptions::new().max_tokens(50));
        extractor.extract_with::<IpAddr>("", &options).unwrap();
        extractor.last_output().unwrap().text == text
    };
    assert!(!says_it(GrammarOptions::new()) && says_it(GrammarOptions::new().plain_ascii(false)));
}
