//! Compiling schemas, replaying texts, and a validator that shares no code with the engine.

use maskwright::{CompiledGrammar, Grammar, GrammarOptions, Vocabulary};
use serde_json::Value;

use super::vocabularies::{bytes_and, single_bytes};

pub fn compile(schema: &str, options: &GrammarOptions) -> CompiledGrammar {
    let grammar = Grammar::from_json_schema_with(schema, options);
    grammar.unwrap_or_else(|error| panic!("{schema}: {error}")).compile(&single_bytes()).unwrap()
}

/// How many bytes of `text` the masks allow, and whether the text can end there.
pub fn replay(compiled: &CompiledGrammar, text: &str) -> (usize, bool) {
    let mut matcher = compiled.matcher();
    for (taken, byte) in text.bytes().enumerate() {
        let allowed = matcher.mask().unwrap().allows(byte.into());
        assert_eq!(matcher.accept_token(byte.into()).unwrap(), allowed, "byte {taken} of {text}");
        if !allowed {
            return (taken, false);
        }
    }
    (text.len(), matcher.mask().unwrap().allows(256))
}

pub fn accepts(compiled: &CompiledGrammar, text: &str) -> bool {
    replay(compiled, text).1
}

pub fn validator(schema: &Value) -> jsonschema::Validator {
    let options = jsonschema::options().should_validate_formats(true);
    options.build(schema).unwrap_or_else(|error| panic!("{schema}: {error}"))
}

/// Every byte, and tokens that cross as many of JSON's boundaries as they can.
pub fn crossing_tokens() -> Vocabulary {
    let words = r#"a"|b"|ab"|a":|b":|c":|"a|"b|"a"|"b"|"ab"|""|"a":|"b":1|"c":"|x1":|"x1"|ab|aa|x1|",|","|","a"|","a|":|":"|":1|":{"|":["|"}|"]|"},|"},{"|"],["|a","a"|a","b"|a":1,"a"|a":1,"b"|a"},{"a":"a"}|{"|{"a|{"a":|{}|[]|[[|]]|}}|}]|]}|},{|],[|[1|1]|1}|1,|1,1|1,2|0,0|,"|,"a"|,1|,[|,{|10|12|25|100|255|256|1.5|.5|.0|-1|e1|true|true,|null|null]|ull|false}|\n|\"|\\|\u|\u00|\u0061|\u0061"|61"|n"|\ud83d|\ude00|é|é"|😀|  |   | "| "a| {| 1|, |: |" :| ,| }"#;
    let mut words: Vec<&[u8]> = words.split('|').map(str::as_bytes).collect();
    words.extend([
        &b"\n  "[..],
        b",\n",
        b"\",\n",
        b"\xa9\"",
        b"\xf0\x9f",
        b"a\xc3",
        b"\"\xc3",
        &[b' '; 40],
    ]);
    bytes_and(&words)
}
