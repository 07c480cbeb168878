//! Shows what a model's chat template writes, without loading its weights.
//!
//! Each line of stdin is `{"model": NAME_OR_DIR, "variables": {"messages": ...}}`, and each line of
//! stdout is `{"text": ...}` or `{"error": ...}`.

use maskwright::{ChatTemplate, ModelError};
use maskwright_candle::{ModelFiles, Template};
use serde_json::{Value, json};

fn render(request: &Value) -> Result<String, ModelError> {
    let files = ModelFiles::open(request["model"].as_str().ok_or("`model` is missing")?)?;
    Template::load(&files)?.render(&request["variables"])
}

fn main() -> Result<(), ModelError> {
    for line in std::io::stdin().lines() {
        match render(&serde_json::from_str(&line?)?) {
            Ok(text) => println!("{}", json!({"text": text})),
            Err(error) => println!("{}", json!({"error": error.to_string()})),
        }
    }
    Ok(())
}
