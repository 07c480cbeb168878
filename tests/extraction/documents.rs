//! Values from documents, from a model whose probabilities are known.

use maskwright::{
    ErrorKind, ExtractOptions, Extraction, Extractor, GenerateOptions, GrammarOptions, Result,
    describe_fields,
};
use serde_json::{Value, json};

use crate::reader::{ABILITIES, Ability, Reader, extractor};

fn saying(answers: &[(&'static str, f32)]) -> Extractor<Reader> {
    let answers = answers.to_vec();
    extractor(Ability::Trees, move |_| answers.clone())
}

fn ask(
    extractor: &mut Extractor<Reader>,
    schema: &Value,
    document: &str,
    options: &ExtractOptions,
) -> Result<Extraction<Value>> {
    let (closed, read) =
        (GrammarOptions::new().closed_objects(true), |json: &str| Ok(json.parse()?));
    let found =
        extractor.extract_from_schema(&schema.to_string(), &closed, &[document], options, read);
    let found: Extraction<Value> = found?.remove(0)?;
    assert!(jsonschema::is_valid(schema, &found.value), "{found:?}");
    Ok(found)
}

fn strings(keys: &[&str]) -> Value {
    let properties = keys.iter().map(|&key| (key, json!({"type": "string"})));
    json!({"type": "object", "properties": properties.collect::<Value>()})
}

fn grounded() -> ExtractOptions {
    ExtractOptions::new().grounded(true)
}

#[derive(Debug, PartialEq, serde::Deserialize, schemars::JsonSchema)]
struct Booking {
    /// Where the room is.
    city: Option<String>,
    guests: u8,
    hotel: Option<String>,
    country: Option<String>,
    day: Option<String>,
}

#[test]
fn absent_fields_are_left_out_however_the_model_is_asked() {
    let reads = ABILITIES.map(|ability| {
        let mut extractor = extractor(ability, |_| {
            vec![
                (r#"{"guests": 2, "#, 1.0),
                (r#"{"city": "Tromsø", "#, 0.9),
                (r#"{"city": null"#, 0.1),
                (r#"{"hotel": "Unknown""#, 1.0),
                (r#"{"country": "Tromsø""#, 0.6),
                (r#"{"country": "Norway""#, 0.4),
                (r#"{"day": null"#, 1.0),
            ]
        });
        let documents = ["Två in Tromsøya or Tromsø.", "\n"];
        let mut results = extractor.extract_from::<Booking>(&documents, &grounded()).unwrap();
        assert_eq!(results.remove(1).unwrap_err().kind(), ErrorKind::Argument);
        let found = results.remove(0).unwrap();
        assert_eq!(found.json, r#"{"city":"Tromsø","guests":2}"#);
        assert_eq!((found.value.guests, &found.value.hotel), (2, &None));
        let city = found.field("/city").unwrap();
        assert_eq!((city.span.clone(), city.is_steered), (Some(21..28), false));
        assert!((city.confidence - 0.9).abs() < 1e-4, "{city:?}");
        assert!(
            extractor.model().prompts[0]
                .contains("- city: Where the room is.\n- guests (integer, required)")
        );
        extractor.model().tokens_read
    });
    assert!(reads[0] > 2 * reads[2], "{reads:?}");
}

#[test]
fn a_grounded_string_is_whole_words_and_nothing_else() {
    let (document, mut schema) = ("ab, b_a $5 東京 ab", strings(&["x"]));
    schema["required"] = json!(["x"]);
    let cuts = Vec::from_iter(document.char_indices().map(|it| it.0).chain([document.len()]));
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let is_edge =
        |at: usize| !(document[..at].ends_with(is_word) && document[at..].starts_with(is_word));
    let spans = cuts.iter().flat_map(|&start| cuts.iter().map(move |&end| start..end));
    let spans = Vec::from_iter(spans.filter(|span| !span.is_empty()));
    let first = |text: &str| {
        let mut same =
            spans.iter().filter(|span| document[(*span).clone()] == *text && text.trim() == text);
        same.find(|span| is_edge(span.start) && is_edge(span.end)).cloned()
    };
    for text in spans.iter().map(|span| &document[span.clone()]) {
        let answer = format!(r#"{{"x": "{text}"}}"#);
        let mut extractor = extractor(Ability::Logits, move |_| vec![(answer.clone(), 1.0)]);
        let found = ask(&mut extractor, &schema, document, &grounded()).unwrap();
        let (value, field) = (found.value["x"].as_str().unwrap(), &found.fields[0]);
        assert_eq!((value == text, field.is_steered), (first(text).is_some(), value != text));
        assert!(field.span.is_some() && field.span == first(value), "{text}: {found:?}");
    }
}

#[test]
fn a_field_opts_in_or_out_and_may_have_no_span() {
    let answers =
        [(r#"{"free": "new""#, 1.0), (r#"{"held": "new""#, 1.0), (r#"{"year": "1999""#, 1.0)];
    let mut schema = strings(&["free", "held", "year"]);
    schema["properties"]["year"]["pattern"] = r"^\d{4}$".into();
    let value = |schema: &Value, options| {
        ask(&mut saying(&answers), schema, "old", &options).map(|it| it.value)
    };
    let all = json!({"free": "new", "held": "new", "year": "1999"});
    assert_eq!(value(&schema, ExtractOptions::new()).unwrap(), all);
    schema["properties"]["held"]["x-grounded"] = true.into();
    assert_eq!(
        value(&schema, ExtractOptions::new()).unwrap(),
        json!({"free": "new", "year": "1999"})
    );
    schema["properties"]["free"]["x-grounded"] = false.into();
    assert_eq!(value(&schema, grounded()).unwrap(), json!({"free": "new"}));
    let kept = value(&schema, grounded().min_confidence(0.0)).unwrap();
    assert_eq!(kept, json!({"free": "new", "held": "old"}));
    schema["required"] = json!(["year"]);
    assert_eq!(value(&schema, grounded()).unwrap_err().kind(), ErrorKind::Unsatisfiable);
    assert_eq!(
        value(&json!({"type": "integer"}), grounded()).unwrap_err().kind(),
        ErrorKind::Argument
    );
}

#[test]
fn every_kind_of_schema_gives_a_valid_value() {
    let tree = json!({"type": "object", "properties": {"a/b c": {"type": "string"}, "next": {"$ref": "#"}}});
    let tagged = |tag| json!({"type": "object", "properties": {"kind": {"const": tag}, "x": {"type": "string"}}});
    let inner = strings(&["x", "y"]);
    for (schema, answer, expected) in [
        (tree, r#"{"next": {"a/b c": "w", "next": null}"#, json!({"next": {"a/b c": "w"}})),
        (
            json!({"type": "array", "items": inner}),
            r#"[{"x": null, "y": "w"}]"#,
            json!([{"y": "w"}]),
        ),
        (json!({"$ref": "#/$defs/a", "$defs": {"a": inner}}), r#"{"y": "w""#, json!({"y": "w"})),
        (
            json!({"oneOf": [tagged(1), tagged(2)], "required": ["kind"]}),
            r#"{"kind": 2, "x": null}"#,
            json!({"kind": 2}),
        ),
        (
            json!({"allOf": [inner], "required": ["x"]}),
            r#"{"x": "w", "y": null}"#,
            json!({"x": "w"}),
        ),
        (
            json!({"type": "object", "properties": {"x": {"type": ["string", "null"]}}, "required": ["x"]}),
            r#"{"x": "z""#,
            json!({"x": null}),
        ),
        (json!({"type": "string"}), r#""w""#, json!("w")),
    ] {
        let found = ask(&mut saying(&[(answer, 1.0)]), &schema, "w", &grounded());
        assert_eq!(found.unwrap().value, expected, "{schema}");
    }
    // Leaving out both members would break this schema, so it is asked again as it stands.
    let schema = json!({"allOf": [inner], "minProperties": 1});
    let found = ask(&mut saying(&[(r#"{"x": null, "y": null}"#, 1.0)]), &schema, "w", &grounded());
    assert_eq!(found.unwrap().value["x"], "w");
}

/// The last word of the prompt that begins with `#`.
fn tag_finder() -> Extractor<Reader> {
    extractor(Ability::Trees, |prompt| match prompt.rfind('#').map(|at| &prompt[at + 1..][..3]) {
        Some(tag) => {
            vec![(format!(r#"{{"tag": "{tag}""#), 1.0), (format!(r#"{{"all": ["{tag}"]"#), 1.0)]
        }
        None => vec![(r#"{"tag": null"#.into(), 1.0), (r#"{"all": []"#.into(), 1.0)],
    })
}

fn find_tags(bytes: usize, context_tokens: usize) {
    let filler = "é b. ".repeat(bytes / 12);
    let (document, mut schema) = (format!("{filler}#one {filler}#two"), strings(&["tag"]));
    schema["properties"]["all"] = json!({"type": "array", "items": {"type": "string"}});
    let mut extractor = tag_finder();
    extractor.model_mut().context_tokens = context_tokens;
    let found = ask(&mut extractor, &schema, &document, &grounded()).unwrap();
    assert_eq!(found.value["all"], json!(["one", "two"]));
    assert_eq!(found.fields.len(), 3);
    for field in &found.fields {
        assert_eq!(
            found.value.pointer(&field.pointer).unwrap(),
            &document[field.span.clone().unwrap()]
        );
    }
}

#[test]
fn a_document_longer_than_the_context_is_read_in_windows() {
    find_tags(6_000, 1_000);
}

#[test]
fn a_megabyte_can_be_grounded() {
    find_tags(1 << 20, usize::MAX);
}

#[test]
fn a_refused_value_is_asked_for_again_with_the_message() {
    let run = |retries| {
        let mut extractor = extractor(Ability::Drafts, |prompt| {
            vec![(if prompt.contains("is odd") { "4" } else { "3" }, 1.0)]
        });
        let read = |json: &str| if json == "4" { Ok(4) } else { Err("it is odd".into()) };
        let (schema, options) = (r#"{"type": "integer"}"#, ExtractOptions::new().retries(retries));
        let found =
            extractor.extract_from_schema(schema, &GrammarOptions::new(), &["x"], &options, read);
        found.unwrap().remove(0).map(|found| found.value).map_err(|error| error.to_string())
    };
    assert_eq!((run(0), run(1)), (Err("it is odd".into()), Ok(4)));
}

#[test]
fn examples_and_capped_reasoning_come_before_the_answer() {
    let mut extractor = extractor(Ability::Trees, |prompt| {
        vec![(
            if prompt.contains("Six legs") {
                r#"{"x": "ant""#
            } else {
                "Six legs, so it is an ant."
            },
            1.0,
        )]
    });
    let (schema, options) =
        (strings(&["x"]), ExtractOptions::new().instruction("What?").reasoning_tokens(8));
    let found = ask(
        &mut extractor,
        &schema,
        "It crawls.",
        &options.clone().example("It barks.", r#"{"x":"dog"}"#),
    )
    .unwrap();
    assert_eq!((found.reasoning.as_deref(), found.value), (Some("Six legs"), json!({"x": "ant"})));
    let prompt = extractor.model().prompts.last().unwrap();
    assert!(
        prompt.contains("It barks.\n\nWhat?") && prompt.contains(r#"{"x": "dog"}"#),
        "{prompt}"
    );
    let error =
        ask(&mut extractor, &schema, "x", &options.example("x", r#"{"x": 1}"#)).unwrap_err();
    assert!(error.to_string().contains("example 0"), "{error}");
}

#[test]
fn a_budget_or_a_loop_flags_the_field_that_it_cuts() {
    let mut schema = strings(&["x", "y"]);
    schema["required"] = json!(["x", "y"]);
    let looping = || {
        let text = |cycles| format!(r#"{{"x": "a", "y": "{}"#, "so ".repeat(cycles));
        extractor(Ability::Drafts, move |_| vec![(text(400), 1.0), (text(16) + "\"}", 1e-3)])
    };
    let found = ask(&mut looping(), &schema, "x", &ExtractOptions::new()).unwrap();
    assert!(found.repetition_ended && !found.budget_shaped && found.json.len() < 80, "{found:?}");
    assert_eq!(Vec::from_iter(found.fields.iter().map(|it| it.is_steered)), [false, true]);
    let mut extractor =
        looping().options(GenerateOptions::new().max_tokens(100).end_repetition(false));
    let found = ask(&mut extractor, &schema, "x", &ExtractOptions::new()).unwrap();
    assert!(!found.repetition_ended && found.budget_shaped, "{found:?}");
    assert_eq!(Vec::from_iter(found.fields.iter().map(|it| it.is_steered)), [false, true]);
}

#[test]
fn fields_are_listed_once_through_references() {
    let node = json!({"type": "object", "required": ["on"], "properties": {
        "on": {"type": "string", "format": "date", "description": "When\n  it was"},
        "kind": {"anyOf": [{"enum": ["a", "b"]}, {"type": "null"}]},
        "parts": {"type": "array", "items": {"$ref": "#"}},
    }});
    let options = GrammarOptions::new().document("node.json", node.to_string());
    let listed = describe_fields(r#"{"properties": {"top": {"$ref": "node.json"}}}"#, &options);
    let expected = "- top (object)\n  - on (date, required): When it was\n  - kind (\"a\" or \"b\")\n  \
                    - parts (list of object, as above)";
    assert_eq!(listed.unwrap(), expected);
}
