//! Forced tokens are those that a real tokenizer gives the text.

use maskwright::{Grammar, GrammarOptions, Whitespace};
use maskwright_cases::Tokenizer;

#[test]
fn forced_tokens_begin_the_rest_of_the_text() {
    let schema = r#"{"type": "object", "additionalProperties": false, "properties": {
        "_id": {"type": "integer"}, "$schema": {"const": "https://example.org/v2.json"},
        "größe": {"enum": ["klein", "sehr groß"]}, "orderId": {"type": "string"}},
        "required": ["_id", "$schema", "größe", "orderId"]}"#;
    let text =
        r#"{"_id":7,"$schema":"https://example.org/v2.json","größe":"sehr groß","orderId":"A-1"}"#;
    let tokenizer = Tokenizer::load("cl100k", &[]).unwrap();
    let tokens = tokenizer.encode(text).unwrap();
    for whitespace in [Whitespace::default(), Whitespace::Compact] {
        let options = GrammarOptions::new().whitespace(whitespace);
        let grammar = Grammar::from_json_schema_with(schema, &options).unwrap();
        let mut matcher = grammar.compile(tokenizer.vocabulary()).unwrap().matcher();
        let mut longest = 0;
        for (position, &token) in tokens.iter().enumerate() {
            let forced = matcher.forced_tokens().unwrap();
            assert_eq!(forced, tokens[position..][..forced.len()], "at token {position}");
            longest = longest.max(forced.len());
            assert!(matcher.accept_token(token).unwrap());
        }
        assert!(longest >= 5, "{longest}");
    }
}
