//! Jinja as `transformers` sets it up.

use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, Error, ErrorKind, Value};

use super::json;

pub(super) fn environment() -> Result<Environment<'static>, Error> {
    let mut templates = Environment::new();
    templates.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
    templates.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    templates.add_filter("tojson", json::tojson);
    templates.add_test("iterable", |value: &Value| !value.is_none() && value.try_iter().is_ok());
    templates.add_function("raise_exception", |message: String| Err::<String, _>(refusal(message)));
    templates.add_function("strftime_now", |format: &str| {
        jiff::fmt::strtime::format(format, &jiff::ZonedDateTime::now()).map_err(refusal)
    });
    for name in ["tools", "documents"] {
        templates.add_global(name, ());
    }
    Ok(templates)
}

pub(super) fn refusal(cause: impl ToString) -> Error {
    Error::new(ErrorKind::InvalidOperation, cause.to_string())
}

/// `source` without the tag `generation`, which marks the model's own text for training. Its block
/// is written as it stands, in a scope of its own, which is what `with` does.
pub(super) fn plain_source(source: &str) -> String {
    let is_padding = |character: char| character.is_whitespace() || "-+".contains(character);
    let tags = source.split("{%").enumerate().map(|(index, rest)| {
        match rest.split_once("%}").map(|(tag, _)| tag.trim_matches(is_padding)) {
            Some("generation" | "endgeneration") if index > 0 => {
                rest.replacen("generation", "with", 1)
            }
            _ => rest.to_owned(),
        }
    });
    Vec::from_iter(tags).join("{%")
}
