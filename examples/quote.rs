//! Answers with a span of a document, which cannot be invented. The first argument names another
//! model.

use maskwright::{Extractor, Quotes};
use maskwright_candle::Model;

const DOCUMENT: &str = "The bridge opened in 1932. A storm closed it in 1974.";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let name = std::env::args().nth(1).unwrap_or("HuggingFaceTB/SmolLM2-360M-Instruct".into());
    let mut extractor = Extractor::new(Model::open(&name)?);
    let years = Quotes::matching(DOCUMENT, r"\d{4}")?;
    let quote =
        extractor.quote(&years, &format!("{DOCUMENT}\n\nIn what year did the bridge open?"))?;
    println!("{} at bytes {:?}", quote.text, quote.range);
    Ok(())
}
