//! What JSON parsers report at the next token, told as the slip that a person made.

/// The offset and the cause to report, for a parser's fault at `offset` of `text`.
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
