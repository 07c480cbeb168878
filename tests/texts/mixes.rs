//! The mutator for libFuzzer, driven as libFuzzer drives it.

use maskwright::{Grammar, GrammarOptions, KeyOrder, Mutator, TextGenerator, Whitespace};
use rand::RngExt;
use serde_json::{Value, json};

use crate::common::json::{accepts, validator};
use crate::common::vocabularies::single_bytes;
use crate::{REGEXES, generator, of_schema, order, parse, rng, samples, schemas, whole};

const MAX_SIZE: usize = 400;

/// The results of so many calls, in rows of five from a corpus that keeps some of them. The stand-in
/// for libFuzzer's mutator changes a byte, and of an empty input it sometimes makes `compared`.
fn fuzz(mutator: &Mutator, calls: usize, compared: &[u8]) -> Vec<Vec<u8>> {
    let (rng, mut corpus, mut results) = (&mut rng(), vec![b"\n".to_vec()], Vec::<Vec<u8>>::new());
    for call in 0..calls {
        let [start, other] = [(); 2].map(|()| corpus[rng.random_range(0..corpus.len())].clone());
        let input = results.last().filter(|_| call % 5 > 0).cloned().unwrap_or(start);
        let mut data = input.clone();
        data.resize(MAX_SIZE, 0);
        let size = if rng.random() {
            mutator.crossover(&input, &other, &mut data, rng.random())
        } else {
            mutator.mutate(&mut data, input.len(), MAX_SIZE, rng.random(), |data, size, most| {
                assert!(size <= most && (1..=data.len()).contains(&most));
                if size == 0 && compared.len() <= most && rng.random_ratio(1, 400) {
                    data[..compared.len()].copy_from_slice(compared);
                    return compared.len();
                }
                data[rng.random_range(0..size.max(1))] = rng.random();
                size.max(1)
            })
        };
        if size > 0 {
            results.push(data[..size].to_vec());
            corpus.extend(rng.random_ratio(1, 12).then(|| data[..size].to_vec()));
        }
    }
    results
}

fn valid_texts(generator: TextGenerator, calls: usize, compared: &[u8]) -> Vec<String> {
    let results = fuzz(&Mutator::new(generator).valid_only(true), calls, compared);
    assert!(results.len() > calls / 2);
    results.into_iter().map(|text| String::from_utf8(text).unwrap()).collect()
}

#[test]
fn valid_only_keeps_every_kind_of_grammar_valid() {
    let spaced = Whitespace::Separators { comma: ", ".into(), colon: ": ".into() };
    let other = GrammarOptions::new().key_order(KeyOrder::Any).whitespace(spaced);
    for (schema, options) in schemas().iter().zip([&GrammarOptions::new(), &other].iter().cycle()) {
        let grammar = Grammar::from_json_schema_with(&schema.to_string(), options);
        let validator = validator(schema);
        for text in valid_texts(generator(grammar), 400, b"\"\\word") {
            assert!(validator.is_valid(&parse(&text)), "{schema}: {text}");
        }
    }
    for regex in &REGEXES[..5] {
        let (texts, judge) =
            (valid_texts(generator(Grammar::from_regex(regex)), 100, b"x"), whole(regex));
        assert!(texts.iter().all(|text| judge.is_match(text)), "{regex}");
    }
    for json in [
        Grammar::from_gbnf(include_str!("../../grammars/json.gbnf")),
        Grammar::from_lark(include_str!("../../grammars/json.lark")),
    ] {
        for text in valid_texts(generator(json), 1500, b"a\"b") {
            serde_json::from_str::<serde::de::IgnoredAny>(&text).expect(&text);
        }
    }
}

/// These edits never meet the recogniser, so it is a check that shares no code with them.
#[test]
fn the_recogniser_accepts_the_edits_of_rules() {
    for grammar in [
        Grammar::from_lark(include_str!("../../grammars/sql.lark")),
        Grammar::from_lark(include_str!("../../grammars/c.lark")),
        Grammar::from_lark(include_str!("../../grammars/csv.lark")),
        Grammar::from_lark(
            "start: (NAME | \"if\" start \"-\" | /[0-9]+/)*\nNAME: /[a-z]+/\n%ignore \" \"\n%ignore /--.*\\n/",
        ),
        Grammar::from_lark(
            "start: \"put \" %json {\"type\": \"array\"} a\na[max_tokens=3]: /[a-z]*/",
        ),
        Grammar::from_gbnf(
            r#"root ::= root root | "(" root ")" | "é" | a{2,40}
            a ::= "<" a? ">""#,
        ),
    ] {
        let compiled = grammar.clone().unwrap().compile(&single_bytes()).unwrap();
        for text in valid_texts(generator(grammar), 500, b"select") {
            assert!(accepts(&compiled, &text), "{text}");
        }
    }
}

#[test]
fn the_default_mix_has_valid_texts_near_misses_and_other_bytes() {
    let (validator, mut counts) = (validator(&order()), [0; 4]);
    for text in fuzz(&Mutator::new(of_schema(&order())), 4000, b"word") {
        let kind = match serde_json::from_slice(&text) {
            Ok(value) => usize::from(!validator.is_valid(&value)),
            Err(_) => 2 + usize::from(str::from_utf8(&text).is_err()),
        };
        counts[kind] += 1;
    }
    assert!(counts[0] > 300 && counts.iter().all(|&count| count > 20), "{counts:?}");
}

#[test]
fn compared_constants_get_into_strings_and_numbers() {
    let inner = json!({"properties": {"s": {"type": "string"}, "n": {"type": "integer"}},
        "type": "object", "required": ["s", "n"], "additionalProperties": false});
    let schema = json!({"type": "array", "minItems": 1, "maxItems": 2, "items": inner});
    let has = |compared: &[u8], key: &str, wanted: Value| {
        let texts = valid_texts(of_schema(&schema), 6000, compared);
        texts.iter().any(|text| parse(text)[0][key] == wanted)
    };
    // libFuzzer may give an operand reversed, and off by one.
    assert!(has(b"\"2Zk\\7qX", "s", json!("Xq7\\kZ2!")));
    let number = 0x1f2e_3d4c_5b6a_7988_u64;
    assert!(has(&number.to_le_bytes(), "n", json!(number)));
}

#[test]
fn mutations_reuse_names_and_vary_spellings() {
    let changed = |generator: &TextGenerator, text: &str| -> Vec<String> {
        let rng = &mut rng();
        (0..600).map(|_| generator.mutate(text.as_bytes(), rng).unwrap()).collect()
    };
    let program =
        "start: (\"let\" NAME \";\" | \"use\" \"(\" NAME \")\")+\nNAME: /[a-z]+/\n%ignore \" \"";
    let texts = changed(&generator(Grammar::from_lark(program)), "let zebra; use(x)");
    assert!(texts.iter().any(|text| text == "let zebra; use(zebra)"));

    let schema =
        json!({"properties": {"a": {"type": "string"}, "b": {"type": "string"}}}).to_string();
    let any_order = GrammarOptions::new().key_order(KeyOrder::Any);
    let json = generator(Grammar::from_json_schema_with(&schema, &any_order));
    let texts = changed(&json, r#"{"a":"zebra","b":"x"}"#);
    for wanted in [r#"{"a":"zebra","b":"zebra"}"#, r#"{"b":"x","a":"zebra"}"#] {
        assert!(texts.iter().any(|text| text == wanted), "{wanted}");
    }
    let is_respelled = |text: &&String| parse(text) == json!({"a": "zebra", "b": "x"});
    assert!(texts.iter().filter(is_respelled).any(|text| text.contains(char::is_whitespace)));
}

#[test]
fn a_mutation_does_not_depend_on_earlier_calls() {
    let sql = || generator(Grammar::from_lark(include_str!("../../grammars/sql.lark")));
    for make in [&sql as &dyn Fn() -> TextGenerator, &|| of_schema(&order())] {
        let (used, other) = (make(), make());
        let texts = samples(&used, 30);
        let mutate = |generator: &TextGenerator, text: &String| {
            generator.mutate(text.as_bytes(), &mut rng())
        };
        let forwards: Vec<_> = texts.iter().map(|text| mutate(&used, text).unwrap()).collect();
        let backwards = texts.iter().rev().map(|text| mutate(&other, text).unwrap());
        assert!(backwards.eq(forwards.into_iter().rev()));
    }
}
