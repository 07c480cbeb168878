//! Fills a Rust type from a sentence. The first argument names another model.

use maskwright::Extractor;
use maskwright_candle::Model;

#[derive(Debug, serde::Deserialize, schemars::JsonSchema)]
struct Person {
    name: String,
    age: u8,
    city: String,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let name = std::env::args().nth(1).unwrap_or("HuggingFaceTB/SmolLM2-360M-Instruct".into());
    let mut extractor = Extractor::new(Model::open(&name)?);
    let person: Person = extractor.extract(
        "Maria Silva is a 34-year-old nurse in Lisbon.\n\nGive her name, age and city in JSON.",
    )?;
    println!("{} is {} and lives in {}", person.name, person.age, person.city);
    Ok(())
}
