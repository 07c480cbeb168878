//! A conversation in which the model calls a tool. The first argument names another model.

use maskwright::{Chat, ChatMessage, Extractor, ToolChoice, Tools};
use maskwright_candle::Model;

#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Tool {
    /// Gives the weather in a city.
    Weather { city: String },
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let name = std::env::args().nth(1).unwrap_or("HuggingFaceTB/SmolLM2-360M-Instruct".into());
    let mut extractor = Extractor::new(Model::open(&name)?);
    let tools = Tools::from_type::<Tool>()?.parallel(false);
    let mut chat = Chat::new().tools(tools.clone().choice(ToolChoice::Required));
    chat.push(ChatMessage::user("What is the weather in Lisbon?"));

    let reply = extractor.reply(&chat)?;
    chat.push(reply.clone());
    for call in &reply.tool_calls {
        let Tool::Weather { city } = call.parse()?;
        chat.push(ChatMessage::tool(call, format!("It is snowing in {city}.")));
    }
    let answer = extractor.reply(&chat.tools(tools))?;
    println!("{}", answer.content.unwrap_or_default());
    Ok(())
}
