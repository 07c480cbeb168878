//! Reads a date into the named groups of a regex. The first argument names another model.

use maskwright::{Extractor, Pattern};
use maskwright_candle::Model;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let name = std::env::args().nth(1).unwrap_or("HuggingFaceTB/SmolLM2-360M-Instruct".into());
    let mut extractor = Extractor::new(Model::open(&name)?);
    let date = Pattern::new(r"(?<year>\d{4})-(?<month>0[1-9]|1[0-2])-(?<day>[0-3]\d)")?;
    let prompt = "The invoice is due on March 5, 2027. Write the due date as YYYY-MM-DD.";
    for (group, text) in extractor.regex(&date, prompt)?.groups {
        println!("{group}: {}", text.unwrap_or_default());
    }
    Ok(())
}
