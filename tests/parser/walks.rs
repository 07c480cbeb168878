//! Random walks through every kind of grammar, style and format, beside a matcher.
//!
//! `MASKWRIGHT_WALKS=100` takes that many walks through each.

use maskwright::{
    AssistantMessage, CompiledGrammar, ErrorKind, Event, EventKind, Grammar, MatcherOptions,
    Parser, Reasoning, TokenId, ToolChoice, ToolFormat, Tools, ValueType, Vocabulary,
};
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::{IndexedRandom, IteratorRandom};
use rand::{RngExt, SeedableRng};
use regex::Regex;
use serde_json::{Value, json};

use crate::cases::{self, STYLES};
use crate::common::json::validator;
use crate::common::schemas::Maker;
use crate::{EOS, joined, vocabulary};

/// Tokens that cross the ends of values and markers.
const WORDS: [&str; 24] = [
    "\":\"", "\",\"", "\"}", "\":", "{\"", "}}", "]}", "\": ", ">\n", "\n</", "><", ">7<", "7</",
    "</", "\">", "\n\n", "é", "12", "true", "null", "\\n", "\\u00e9", "a<", "}\n<",
];

fn walks() -> u64 {
    std::env::var("MASKWRIGHT_WALKS").map_or(2, |text| text.parse().unwrap())
}

/// The markers as control tokens, and as text tokens beside their spellings.
fn vocabularies(markers: &[&str]) -> [Vocabulary; 2] {
    [vocabulary(markers, &WORDS), vocabulary(&[], &[markers, &WORDS].concat())]
}

/// A finished text, which is written with rollbacks, forks and refused tokens on the way. The parser
/// must take exactly the tokens that a matcher takes. Returns the tokens and their events.
fn walk(
    compiled: &CompiledGrammar,
    random: &mut Xoshiro256PlusPlus,
) -> (Parser, Vec<TokenId>, Vec<Event>) {
    let least = compiled.matcher().max_tokens(0).unwrap_err().needed_tokens().unwrap();
    let options = MatcherOptions::new().max_tokens(least + random.random_range(0..120));
    let (mut writer, mut judge) = (compiled.matcher_with(&options).unwrap(), compiled.matcher());
    let (mut parser, mut tokens, mut events) = (compiled.parser().unwrap(), Vec::new(), Vec::new());
    let size = judge.vocabulary().size() as TokenId;
    while !writer.is_finished() {
        let stray = random.random_range(0..size);
        let (is_allowed, fed) = (judge.accept_token(stray).unwrap(), parser.feed(&[stray]));
        assert_eq!(
            fed.is_ok(),
            is_allowed,
            "token {stray} after {:?}",
            String::from_utf8_lossy(parser.text())
        );
        match fed {
            Ok(_) => _ = (judge.rollback(1).unwrap(), parser.rollback(1).unwrap()),
            Err(error) => assert_eq!(error.kind(), ErrorKind::Refused),
        }

        let mask = writer.mask().unwrap();
        let is_wanted: fn(&TokenId) -> bool = match random.random_range(0..10) {
            0..3 => |&token| token > EOS,
            3..7 => |&token| token < EOS && b"\"<>/{}[],:7a\n".contains(&(token as u8)),
            7..9 => |&token| (33..127).contains(&token),
            _ => |_| true,
        };
        let token = mask
            .allowed()
            .filter(is_wanted)
            .choose(random)
            .or_else(|| mask.allowed().choose(random))
            .unwrap();
        assert!(writer.accept_token(token).unwrap() && judge.accept_token(token).unwrap());
        events.push(
            parser.feed(&[token]).unwrap_or_else(|error| panic!("{tokens:?} {token}: {error}")),
        );
        tokens.push(token);
        if let Some(json) = parser.json() {
            serde_json::from_str::<Value>(&json).unwrap_or_else(|error| panic!("{json}: {error}"));
        }

        if random.random_ratio(1, 20) {
            let kept = tokens.len().saturating_sub(random.random_range(0..12));
            let back = tokens.len() - kept;
            _ = (
                writer.rollback(back).unwrap(),
                judge.rollback(back).unwrap(),
                parser.rollback(back).unwrap(),
            );
            _ = (tokens.truncate(kept), events.truncate(kept));
            parser = parser.fork();
        }
    }
    assert!(parser.is_finished());
    (parser, tokens, joined(events.into_iter().flatten()))
}

/// All of an event but its tokens.
fn untokenised(events: &[Event]) -> Vec<impl PartialEq + std::fmt::Debug> {
    Vec::from_iter(
        events
            .iter()
            .map(|it| (it.kind(), it.text(), it.pointer(), it.value_type(), it.call(), it.bytes())),
    )
}

/// Takes a walk, and reads it again in other pieces: as tokens, and as text.
fn checked_walk(compiled: &CompiledGrammar, seed: u64) -> (Parser, Vec<Event>) {
    let random = &mut Xoshiro256PlusPlus::seed_from_u64(seed);
    let (parser, tokens, events) = walk(compiled, random);
    let shown = String::from_utf8_lossy(parser.text());

    let mut again = compiled.parser().unwrap();
    let pieces = tokens.chunks(random.random_range(1..30));
    assert_eq!(joined(pieces.flat_map(|piece| again.feed(piece).unwrap())), events, "{shown:?}");
    assert_eq!(again.message(), parser.message(), "{shown:?}");

    let (mut again, mut found) = (compiled.parser().unwrap(), Vec::new());
    for piece in parser.text().chunks(*[1, 2, 3, 7, 1000].choose(random).unwrap()) {
        if again.feed_text(b"<|\"a").is_ok() | (again.steps() > found.len()) {
            again.rollback(1).unwrap();
        }
        again.take_events();
        found.push(again.feed_text(piece).unwrap_or_else(|error| panic!("{shown:?}: {error}")));
    }
    found.push(again.finish().unwrap_or_else(|error| panic!("{shown:?}: {error}")));
    assert_eq!(
        untokenised(&joined(found.into_iter().flatten())),
        untokenised(&events),
        "{shown:?}"
    );

    check_spans(&parser, &tokens, &events, compiled.matcher().vocabulary());
    (parser, events)
}

fn check_spans(parser: &Parser, tokens: &[TokenId], events: &[Event], vocabulary: &Vocabulary) {
    let name = |token| {
        vocabulary.controls().find(|it| it.0 == token && token != EOS).map_or(0, |it| it.1.len())
    };
    let lengths =
        tokens.iter().map(|&token| vocabulary.text(token).map_or_else(|| name(token), <[u8]>::len));
    let owners =
        Vec::from_iter(lengths.enumerate().flat_map(|(position, length)| vec![position; length]));
    for event in events.iter().filter(|event| !event.bytes().is_empty()) {
        let (bytes, text) = (event.bytes(), &parser.text()[event.bytes()]);
        assert_eq!(event.tokens(), owners[bytes.start]..owners[bytes.end - 1] + 1, "{event:?}");
        let text = String::from_utf8_lossy(text);
        let decoded = serde_json::from_str::<String>(&format!("\"{text}\""));
        match (event.kind(), event.value_type()) {
            (EventKind::Content | EventKind::Reasoning, _) => assert_eq!(text, event.text()),
            (EventKind::StringDelta, _) => {
                assert!(
                    text == event.text() || decoded.is_ok_and(|it| it == event.text()),
                    "{event:?} {text:?}"
                )
            }
            (
                EventKind::ValueEnd,
                Some(ValueType::Number | ValueType::Boolean | ValueType::Null),
            ) => {
                assert!(text.eq_ignore_ascii_case(event.text()), "{event:?} {text:?}")
            }
            _ => {}
        }
    }
}

/// The value that a consumer builds from the pointers of one value's events.
fn rebuilt<'a>(events: impl Iterator<Item = &'a Event>) -> Value {
    let mut root = Value::Null;
    for (event, pointer) in events.filter_map(|event| Some((event, event.pointer()?))) {
        if let (EventKind::ValueBegin, Some((parent, key))) =
            (event.kind(), pointer.rsplit_once('/'))
        {
            match root.pointer_mut(parent).unwrap() {
                Value::Array(items) => items.push(Value::Null),
                object => object[key.replace("~1", "/").replace("~0", "~")] = Value::Null,
            }
        }
        let value = root.pointer_mut(&pointer).unwrap();
        match (event.kind(), event.value_type().unwrap()) {
            (EventKind::ValueBegin, ValueType::String) => *value = json!(""),
            (EventKind::ValueBegin, ValueType::Array) => *value = json!([]),
            (EventKind::ValueBegin, ValueType::Object) => *value = json!({}),
            (EventKind::StringDelta, _) => {
                *value = json!(value.as_str().unwrap().to_owned() + event.text())
            }
            _ if !event.text().is_empty() => *value = serde_json::from_str(event.text()).unwrap(),
            _ => {}
        }
    }
    root
}

#[test]
fn every_kind_of_grammar_is_read_as_its_matcher_reads_it() {
    for case in cases::all() {
        for vocabulary in vocabularies(case.markers) {
            let compiled = case.grammar.compile(&vocabulary).unwrap();
            for seed in 0..walks().div_ceil(4) {
                checked_walk(&compiled, seed);
            }
        }
    }
}

#[test]
fn the_value_of_any_schema_is_what_serde_reads() {
    let (vocabulary, mut compared) = (vocabulary(&[], &WORDS), 0);
    for seed in 0..25 * walks() {
        let schema = Maker::new(&mut Xoshiro256PlusPlus::seed_from_u64(seed)).root(3);
        let Ok(grammar) = Grammar::from_json_schema(&schema.to_string()) else { continue };
        let (parser, events) = checked_walk(&grammar.compile(&vocabulary).unwrap(), seed);
        let expected: Value = serde_json::from_slice(parser.text()).unwrap();
        assert_eq!(parser.value().unwrap().as_ref(), Some(&expected));
        assert_eq!(rebuilt(events.iter()), expected);
        compared += 1;
    }
    assert!(compared > 12 * walks());
}

/// Objects whose members could be misread where a style does not write their types.
fn argument_schemas() -> [Value; 4] {
    let closed = |properties: Value| json!({"type": "object", "properties": properties, "additionalProperties": false});
    [
        json!({"type": "object", "required": ["s", "n"], "additionalProperties": false, "properties": {
            "s": {"type": "string", "maxLength": 20}, "n": {"type": "integer", "minimum": 1, "maximum": 999},
            "a/~": {"type": ["boolean", "null"]}}}),
        closed(
            json!({"e": {"enum": ["7", 7, "77", "true", "", null, [7]]}, "d": {"type": "string", "pattern": "^7+$"},
            "u": {"type": ["string", "integer", "array"], "maxLength": 3, "maximum": 99, "minimum": 0, "maxItems": 1}}),
        ),
        closed(
            json!({"l": {"type": "array", "items": closed(json!({"x": {"type": "string"}})), "minItems": 1},
            "o": {"type": "object", "additionalProperties": {"type": ["string", "null"], "minLength": 1}}}),
        ),
        json!({"type": "object", "minProperties": 1}),
    ]
}

#[test]
fn a_value_in_any_style_satisfies_its_schema() {
    let bare = [json!({"type": "string"}), json!({"enum": ["a", "a7", 7, null]})];
    for schema in argument_schemas().iter().chain(&bare) {
        let validator = validator(schema);
        for (style, vocabulary) in
            STYLES.iter().flat_map(|it| vocabularies(it.markers).map(|vocabulary| (it, vocabulary)))
        {
            let compiled = style.grammar(schema).compile(&vocabulary).unwrap();
            for seed in 0..walks() {
                let (parser, events) = checked_walk(&compiled, seed);
                let (value, text) =
                    (parser.value().unwrap().unwrap(), String::from_utf8_lossy(parser.text()));
                assert!(validator.is_valid(&value), "{}: {value} from {text:?}", style.name);
                assert_eq!(rebuilt(events.iter()), value);
            }
        }
    }
}

/// The texts in a format's file that its model may have as tokens.
fn markers_of(format: &ToolFormat) -> Vec<String> {
    let marker = Regex::new(
        r"<[|｜][^<>\\(]+[|｜]>|<\|?[a-z_/:]+\|?>|\[/?[A-Z_]+\]|｜DSML｜|\]<\]minimax\[>\[",
    )
    .unwrap();
    let file: Value = serde_json::from_str(format.json()).unwrap();
    let style = STYLES
        .iter()
        .filter(|style| file["arguments"] == style.name)
        .flat_map(|style| style.markers);
    let found = marker.find_iter(format.json()).map(|it| it.as_str()).chain(style.copied());
    Vec::from_iter(std::collections::BTreeSet::from_iter(found.map(String::from)))
}

#[test]
fn a_turn_in_any_format_has_valid_calls_and_its_events_add_up_to_its_message() {
    let schemas = argument_schemas();
    let names = ["get", "get_all", "put", "any"];
    let list = names
        .iter()
        .zip(&schemas)
        .map(|(name, schema)| json!({"name": name, "parameters": schema}));
    let tools = Tools::new(Value::from_iter(list).to_string()).reasoning(Reasoning::Optional);
    let settings = [
        tools.clone(),
        tools.clone().choice(ToolChoice::Required),
        tools.response_schema(r#"{"type": "array", "items": {"type": "string"}}"#),
    ];
    let validators = schemas.each_ref().map(validator);
    for name in ToolFormat::names() {
        let (format, mut calls) = (ToolFormat::named(name).unwrap(), 0);
        let markers = markers_of(&format);
        for vocabulary in vocabularies(&Vec::from_iter(markers.iter().map(String::as_str))) {
            for tools in &settings {
                let compiled =
                    Grammar::from_tools(tools, &format).unwrap().compile(&vocabulary).unwrap();
                for seed in 0..walks().div_ceil(2) {
                    let (parser, events) = checked_walk(&compiled, seed);
                    let (message, text) =
                        (parser.message(), String::from_utf8_lossy(parser.text()));
                    check_message(&message, &events);
                    for call in &message.tool_calls {
                        let validator =
                            &validators[names.iter().position(|name| *name == call.name).unwrap()];
                        let arguments = serde_json::from_str(&call.arguments).unwrap();
                        assert!(
                            call.is_complete && validator.is_valid(&arguments),
                            "{name}: {call:?} from {text:?}"
                        );
                        calls += 1;
                    }
                }
            }
        }
        assert!(calls > 0, "{name}");
    }
}

fn check_message(message: &AssistantMessage, events: &[Event]) {
    let text_of =
        |kind| String::from_iter(events.iter().filter(|it| it.kind() == kind).map(Event::text));
    let json_of =
        |call| String::from_iter(events.iter().filter(|it| it.call() == call).map(Event::json));
    assert_eq!(message.reasoning.clone().unwrap_or_default(), text_of(EventKind::Reasoning));
    let content = text_of(EventKind::Content) + &json_of(None);
    assert_eq!(message.content.as_deref().unwrap_or_default().trim(), content.trim());
    assert_eq!(
        String::from_iter(message.tool_calls.iter().map(|call| &*call.name)),
        text_of(EventKind::CallBegin)
    );
    for (index, call) in message.tool_calls.iter().enumerate() {
        assert_eq!(json_of(Some(index)), call.arguments);
        let own = events.iter().filter(|it| it.call() == Some(index));
        assert_eq!(own.clone().next_back().map(Event::kind), Some(EventKind::CallEnd));
        assert_eq!(rebuilt(own), serde_json::from_str::<Value>(&call.arguments).unwrap());
    }
}
