//! How a request's constraint is marked on its way into llama-server, and read on its way out.

use maskwright::Vocabulary;

/// The start of the constant that stands for a schema. The rest is the schema in hexadecimal, which
/// neither JSON nor GBNF escapes.
const SCHEMA_MARK: &str = "maskwright0schema0";
/// A comment at the end of a client's GBNF, where it moves no line that an error may name.
const GRAMMAR_MARK: &str = "\n# maskwright\n";

/// The schema that llama-server is given in place of `schema`.
pub fn mark_schema(schema: &str) -> String {
    format!(r#"{{"const":"{SCHEMA_MARK}{}"}}"#, hex::encode(schema))
}

/// The GBNF that llama-server is given in place of `grammar`.
pub fn mark_grammar(grammar: &str) -> String {
    format!("{grammar}{GRAMMAR_MARK}")
}

/// Whether llama-server made `gbnf` from a marked constraint. The others are those of tool calls and
/// of its own command line.
pub(crate) fn is_marked(gbnf: &str) -> bool {
    gbnf.ends_with(GRAMMAR_MARK) || gbnf.contains(SCHEMA_MARK)
}

/// `gbnf` as Maskwright has to read it. Each marked schema becomes a `Json` macro. And since in
/// llama.cpp a control token matches its name in a literal, each such name gets the token as an
/// alternative.
pub(crate) fn unmark(gbnf: &str, vocabulary: &Vocabulary) -> String {
    let ends = vocabulary.eos_ids();
    let controls =
        vocabulary.controls().filter(|(id, name)| !name.is_empty() && !ends.contains(id));
    let mut controls = Vec::from_iter(
        controls.map(|(id, name)| (escaped(name), id)).filter(|(name, _)| gbnf.contains(name)),
    );
    controls.sort_by_key(|(name, _)| std::cmp::Reverse(name.len()));

    let (mut read, mut rest) = (String::with_capacity(gbnf.len()), gbnf);
    while let Some(start) = rest.find(['"', '[', '#']) {
        let (opener, inside) = (&rest[start..=start], &rest[start + 1..]);
        let length = match opener {
            "\"" => length_before('"', inside),
            "[" => length_before(']', inside),
            _ => inside.find('\n'),
        };
        let Some(length) = length else { break };
        let end = start + length + 2;
        match (opener == "\"").then(|| expand(&inside[..length], &controls)).flatten() {
            Some(expanded) => read.extend([&rest[..start], &expanded]),
            None => read += &rest[..end],
        }
        rest = &rest[end..];
    }
    read + rest
}

/// The bytes before the first `closer` that no backslash escapes.
fn length_before(closer: char, text: &str) -> Option<usize> {
    let mut is_escaped = false;
    text.find(|c| {
        let is_closer = c == closer && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        is_closer
    })
}

/// The group that takes the place of a literal with this inside, unless it can stay as it is.
fn expand(literal: &str, controls: &[(String, u32)]) -> Option<String> {
    let (mut parts, mut start, mut at) = (Vec::new(), 0, 0);
    while let Some(next) = literal[at..].chars().next() {
        let rest = &literal[at..];
        let control = || {
            let (name, id) = controls.iter().find(|(name, _)| rest.starts_with(name))?;
            Some((format!(r#"("{name}" | <[{id}]>)"#), name.len()))
        };
        if let Some((part, length)) = schema_at(rest).or_else(control) {
            parts.push(format!(r#""{}" {part}"#, &literal[start..at]));
            at += length;
            start = at;
        } else {
            // The character after a backslash begins nothing.
            let escape = if next == '\\' { 2 } else { 1 };
            at += rest.chars().take(escape).map(char::len_utf8).sum::<usize>();
        }
    }
    (start > 0).then(|| format!(r#"({} "{}")"#, parts.join(" "), &literal[start..]))
}

/// The macro for the marked schema with which `text` begins, and the length of its mark.
fn schema_at(text: &str) -> Option<(String, usize)> {
    const QUOTE: &str = r#"\""#;
    let (digits, rest) = text.strip_prefix(QUOTE)?.strip_prefix(SCHEMA_MARK)?.split_once(QUOTE)?;
    let schema = String::from_utf8(hex::decode(digits).ok()?).ok()?;
    Some((format!(r#"Json("{}")"#, escaped(&schema)), text.len() - rest.len()))
}

/// The inside of a GBNF literal.
fn escaped(text: &str) -> String {
    text.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n").replace('\r', r"\r")
}

#[cfg(test)]
mod tests {
    use maskwright::{Grammar, Token};

    use super::*;

    const THINK: u32 = 256;

    fn vocabulary() -> Vocabulary {
        let bytes = (0..=255).map(|byte| Token::Text(vec![byte]));
        let controls = ["[THINK]", "</s>"].map(|name| Token::Control(name.into()));
        Vocabulary::new(bytes.chain(controls), &[257]).unwrap()
    }

    /// A `~` in `text` stands for the control token.
    fn accepts(gbnf: &str, text: &str) -> bool {
        let grammar = Grammar::from_gbnf(&unmark(gbnf, &vocabulary())).unwrap();
        let mut matcher = grammar.compile(&vocabulary()).unwrap().matcher();
        let tokens = text.bytes().map(|byte| if byte == b'~' { THINK } else { byte.into() });
        tokens.chain([257]).all(|token| matcher.accept_token(token).unwrap())
    }

    #[test]
    fn a_schema_comes_out_of_its_frame_whole() {
        let schema = "{\"items\": {\"pattern\": \"^\\\\d\\\"#\"},\r\n \"uniqueItems\": true}";
        let marked: serde_json::Value = serde_json::from_str(&mark_schema(schema)).unwrap();
        let gbnf =
            format!(r#"root ::= "[THINK]a"? "{}" ["]"#, escaped(&marked["const"].to_string()));
        assert!(is_marked(&gbnf));
        assert!(accepts(&gbnf, r##"~a["1\"#", 2]""##));
        assert!(accepts(&gbnf, r#"[2]""#));
        assert!(!accepts(&gbnf, r#"~[2]""#));
        assert!(!accepts(&gbnf, r#"[2, 2]""#));
        assert!(!accepts(&gbnf, r#"["1"]""#));
    }

    #[test]
    fn only_literals_name_control_tokens() {
        let gbnf = mark_grammar("# \"\nroot ::= [THINK] [\\]\"] \"\\\\[THINK]é\"+ # \"[THINK]");
        assert!(is_marked(&gbnf) && !is_marked(r#"root ::= "maskwright""#));
        assert!(accepts(&gbnf, r#"K"\~é\[THINK]é"#));
        assert!(!accepts(&gbnf, r#"~"\~é"#));
    }
}
