//! What the readers of JSON, and of other texts that people save, have in common.

/// `text` without the byte-order mark that some editors put first.
pub(crate) fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

/// The offset and the cause to report, for `serde_json`'s fault in `text`.
pub(crate) fn locate(text: &str, error: &serde_json::Error) -> (usize, String) {
    let (line, column, message) = (error.line(), error.column(), error.to_string());
    let cause = message.trim_end_matches(&format!(" at line {line} column {column}"));
    let start: usize = text.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
    reword(text, start + column.saturating_sub(1), cause)
}

/// A JSON parser reports a fault at the next token. This tells it as the slip that a person made.
pub(crate) fn reword(text: &str, offset: usize, cause: &str) -> (usize, String) {
    let Some((before, rest)) = text.split_at_checked(offset) else { return (offset, cause.into()) };
    match before.trim_end().strip_suffix(',') {
        Some(before) if rest.starts_with(['}', ']']) => (before.len(), "trailing comma".into()),
        _ if rest.starts_with("//") || rest.starts_with("/*") => {
            (offset, "JSON has no comments".into())
        }
        _ => (offset, cause.into()),
    }
}

/// The most brackets that are open at once in a JSON text.
pub(crate) fn depth(json: &str) -> usize {
    let (mut open, mut most, mut in_string, mut escaped) = (0usize, 0, false, false);
    for byte in json.bytes() {
        match byte {
            b'"' if !escaped => in_string = !in_string,
            b'[' | b'{' if !in_string => open += 1,
            b']' | b'}' if !in_string => open = open.saturating_sub(1),
            _ => {}
        }
        escaped = byte == b'\\' && !escaped;
        most = most.max(open);
    }
    most
}
