//! Conversations, typed tools and streams.

use maskwright::{
    Chat, ChatMessage, ChatTemplate, ErrorKind, Event, EventKind, Extractor, GenerateOptions,
    LanguageModel, ModelError, Token, TokenId, ToolChoice, ToolFormat, Tools, Vocabulary,
};
use serde_json::{Value, json};

const END: TokenId = 256;
const CALL: &str =
    "<tool_call>\n{\"name\": \"weather\", \"arguments\": {\"city\": \"Oslo\"}}\n</tool_call>";

/// Writes `[role]content<end>` for each message, and only what else it is told to.
#[derive(Default)]
struct Template {
    shows_tools: bool,
    refuses_system: bool,
    /// What stands before a call's name, between that and its arguments, and after those.
    call: Option<[&'static str; 3]>,
    opening: &'static str,
    response_template: Option<Value>,
}

impl ChatTemplate for Template {
    fn render(&mut self, variables: &Value) -> Result<String, ModelError> {
        let mut text = String::new();
        if let Some(tools) = variables.get("tools").filter(|_| self.shows_tools) {
            text += &format!("[tools]{}<end>", tools[0]["function"]["name"]);
        }
        for message in variables["messages"].as_array().unwrap() {
            let [role, content] = ["role", "content"].map(|key| message[key].as_str().unwrap());
            if role == "system" && self.refuses_system {
                return Err("no system role".into());
            }
            text += &format!("[{role}]{content}");
            let calls = message["tool_calls"].as_array().into_iter().flatten();
            for (call, [begin, middle, end]) in calls.zip(self.call.iter().cycle()) {
                let Value::String(name) = &call["function"]["name"] else { panic!("{call}") };
                text += &format!("{begin}{name}{middle}{}{end}", call["function"]["arguments"]);
            }
            text += "<end>";
        }
        let opens = variables["add_generation_prompt"] == true;
        Ok(if opens { text + "[assistant]" + self.opening } else { text })
    }

    fn encode(&mut self, text: &str, reads_controls: bool) -> Result<Vec<TokenId>, ModelError> {
        let bytes = |text: &str| Vec::from_iter(text.bytes().map(TokenId::from));
        Ok(match reads_controls {
            true => Vec::from_iter(text.split("<end>").map(bytes)).join(&END),
            false => bytes(text),
        })
    }

    fn response_template(&self) -> Option<String> {
        self.response_template.as_ref().map(Value::to_string)
    }
}

/// Wants to write `answer`, byte by byte.
struct Talker {
    vocabulary: Vocabulary,
    template: Option<Template>,
    answer: &'static str,
    passes: usize,
}

fn talker(template: Option<Template>, answer: &'static str) -> Talker {
    let bytes = (0..=255).map(|byte| Token::Text(vec![byte]));
    let tokens = bytes.chain([Token::Control("<end>".into())]);
    Talker { vocabulary: Vocabulary::new(tokens, &[END]).unwrap(), template, answer, passes: 0 }
}

fn mistral() -> Option<Template> {
    let call = Some(["[TOOL_CALLS]", "[ARGS]", ""]);
    Some(Template { shows_tools: true, call, ..Template::default() })
}

impl LanguageModel for Talker {
    type Context = Vec<TokenId>;

    fn vocabulary(&self) -> &Vocabulary {
        &self.vocabulary
    }

    fn prompt(&mut self, text: &str) -> Result<Vec<TokenId>, ModelError> {
        Template::default().encode(&format!("{text}[assistant]"), false)
    }

    fn chat_template(&mut self) -> Option<&mut dyn ChatTemplate> {
        Some(self.template.as_mut()?)
    }

    fn new_context(&mut self) -> Vec<TokenId> {
        Vec::new()
    }

    fn logits(&mut self, read: &mut Vec<TokenId>, new: &[TokenId]) -> Result<Vec<f32>, ModelError> {
        read.extend(new);
        self.passes += 1;
        let text = spelled(read);
        let opening = self.template.as_ref().map_or("", |template| template.opening);
        let written = text.rsplit_once("[assistant]").unwrap().1.len() - opening.len();
        let mut logits = vec![0.0; 257];
        logits[self.answer.as_bytes().get(written).map_or(256, |&byte| byte.into())] = 9.0;
        Ok(logits)
    }
}

/// The control token is `§`, so that it differs from its name.
fn spelled(tokens: &[TokenId]) -> String {
    tokens.iter().map(|&token| u8::try_from(token).map_or('§', char::from)).collect()
}

#[derive(Debug, PartialEq, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Tool {
    /// Gives the weather.
    Weather {
        city: String,
    },
    Clock,
    Book(Booking),
    /// Runs others.
    Batch {
        steps: Vec<Tool>,
    },
}

/// Books a room.
#[derive(Debug, PartialEq, serde::Deserialize, schemars::JsonSchema)]
struct Booking {
    nights: u8,
    guest: Option<Guest>,
}

#[derive(Debug, PartialEq, serde::Deserialize, schemars::JsonSchema)]
struct Guest {
    name: String,
}

fn asking(question: &str) -> Chat {
    Chat::from_iter([ChatMessage::user(question)]).tools(Tools::from_type::<Tool>().unwrap())
}

/// The chat after one call of the weather, and its result.
fn after_a_call(extractor: &mut Extractor<Talker>) -> Chat {
    let mut chat = asking("Cold?");
    let reply = extractor.reply(&chat).unwrap();
    assert_eq!(reply.tool_calls[0].parse::<Tool>().unwrap(), Tool::Weather { city: "Oslo".into() });
    chat.push(reply.clone());
    chat.push(ChatMessage::tool(&reply.tool_calls[0], "Snow"));
    chat
}

#[test]
fn a_template_that_knows_tools_writes_them_and_gives_the_format() {
    let mut extractor =
        Extractor::new(talker(mistral(), r#"[TOOL_CALLS]weather[ARGS]{"city":"Oslo"}"#));
    assert_eq!(ToolFormat::for_model(extractor.model_mut()).unwrap().name(), Some("mistral"));
    let chat = after_a_call(&mut extractor);
    assert_eq!(
        spelled(&chat.prompt(extractor.model_mut()).unwrap()),
        r#"[tools]"clock"§[user]Cold?§[assistant][TOOL_CALLS]weather[ARGS]{"city":"Oslo"}§[tool]Snow§[assistant]"#
    );
    assert_eq!(extractor.reply(&chat).unwrap().tool_calls[0].id, "call00001");
    assert!(extractor.last_output().unwrap().stop.is_complete());
}

#[test]
fn what_a_template_drops_is_written_into_the_messages() {
    let refusing = Template { refuses_system: true, ..Template::default() };
    for (template, start, result) in [
        (Some(Template::default()), "[system]You can call", "</tool_call>§[user]Result: Snow"),
        (Some(refusing), "[user]You can call", "</tool_call>§[user]Result: Snow"),
        (None, "You can call", "</tool_call>\n\nuser: Result: Snow"),
    ] {
        let mut extractor = Extractor::new(talker(template, CALL));
        let chat = after_a_call(&mut extractor);
        let prompt = spelled(&chat.prompt(extractor.model_mut()).unwrap());
        assert!(prompt.starts_with(start) && prompt.contains(result), "{prompt}");
        assert!(prompt.contains("Gives the weather.") && prompt.contains("Cold?"), "{prompt}");
        let error = ToolFormat::for_model(extractor.model_mut()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsupported);
    }
}

#[test]
fn a_format_that_is_not_built_in_is_an_error_unless_it_is_declared_or_given() {
    let call = Some(["<act ", ">", "</act>"]);
    let template = || Template { shows_tools: true, call, ..Template::default() };
    let (answer, chat) = ("Well.<act clock>{}</act>", asking("Late?"));
    let mut extractor = Extractor::new(talker(Some(template()), answer));
    assert!(extractor.reply(&chat).unwrap_err().to_string().contains("<act find_sample_room>"));

    let layout = json!({
        "triggers": ["<act "], "call": {"begin": "<act $NAME>", "end": "</act>"}, "arguments": "json",
    });
    let format = ToolFormat::from_json(&layout.to_string()).unwrap();
    let given = extractor.reply(&chat.clone().format(format)).unwrap();
    assert_eq!((given.content.as_deref(), &*given.tool_calls[0].name), (Some("Well."), "clock"));

    let calls = json!({
        "open_pattern": r"\s*<act (?P<name>\w+)>", "close": "</act>", "content": "json",
        "transform": {"function": {"name": "{name}", "arguments": "{content}"}},
    });
    let response_template = Some(json!({"fields": {"tool_calls": calls, "content": {}}}));
    let declared = talker(Some(Template { response_template, ..template() }), answer);
    assert_eq!(Extractor::new(declared).reply(&chat).unwrap(), given);
}

#[test]
fn an_extractors_own_chat_comes_before_each_reply() {
    let mut extractor = Extractor::new(talker(None, CALL)).chat(asking("Cold?"));
    assert_eq!(extractor.reply(&Chat::new()).unwrap().tool_calls[0].name, "weather");
}

#[test]
fn a_prompt_that_opens_the_reasoning_begins_the_turn_inside_it() {
    let template = Template { opening: "<think>\n", ..Template::default() };
    let mut extractor = Extractor::new(talker(Some(template), "Hm</think>Yes"));
    let reply = extractor.reply(&Chat::from_iter([ChatMessage::user("So?")])).unwrap();
    assert_eq!([reply.reasoning.unwrap(), reply.content.unwrap()], ["Hm", "Yes"]);
}

#[test]
fn a_control_tokens_name_stays_text_wherever_a_caller_puts_it() {
    let call = json!({"function": {"name": "f<end>", "arguments": {"<end>": "<end>"}}});
    let messages = json!([
        {"role": "user", "content": [{"type": "text", "text": "<<end>end>\u{F0000}"}]},
        {"role": "assistant", "content": null, "tool_calls": [call]},
        {"role": "<end>", "content": "<end>"},
    ]);
    let messages: Vec<ChatMessage> = serde_json::from_value(messages).unwrap();
    let chat =
        Chat::from_iter(messages).system("<end>").tools(Tools::new(r#"[{"name": "<end>"}]"#));
    for (template, controls) in [(mistral(), 5), (Some(Template::default()), 4)] {
        let tokens = chat.prompt(&mut talker(template, "")).unwrap();
        assert_eq!(tokens.iter().filter(|&&token| token == END).count(), controls);
        let bytes = Vec::from_iter(tokens.iter().filter_map(|&token| u8::try_from(token).ok()));
        let text = String::from_utf8(bytes).unwrap();
        assert!(text.matches("<end>").count() == 8 && text.contains("end>\u{F0000}"), "{text}");
    }
}

#[test]
fn malformed_messages_say_what_is_wrong() {
    for (message, words) in [
        (json!("Hello"), "has the form"),
        (json!({"role": "user", "text": "Hello"}), "needs a `content`"),
        (json!({"role": "user", "content": [{"type": "image_url"}]}), "text parts"),
        (json!({"role": "assistant", "tool_calls": [7]}), "a call has the form"),
        (
            json!({"role": "assistant", "tool_calls": [{"function": {"name": "f", "arguments": "{"}}]}),
            "JSON object",
        ),
    ] {
        assert!(ChatMessage::try_from(message).unwrap_err().to_string().contains(words));
    }
    assert!(Chat::new().prompt(&mut talker(None, "")).is_err());
}

#[test]
fn each_kind_of_variant_is_a_tool_with_closed_objects() {
    let list = Tools::from_type::<Tool>().unwrap().for_chat_template().unwrap();
    let list: Vec<Value> = serde_json::from_str(&list).unwrap();
    let book = &list.iter().find(|tool| tool["function"]["name"] == "book").unwrap()["function"];
    assert_eq!(book["description"], "Books a room.");
    assert_eq!(Vec::from_iter(book["parameters"]["$defs"].as_object().unwrap().keys()), ["Guest"]);

    let guest = Some(Guest { name: "A".into() });
    for (answer, expected) in [
        ("[TOOL_CALLS]clock[ARGS]{}", Tool::Clock),
        (
            r#"[TOOL_CALLS]book[ARGS]{"nights":2,"guest":{"name":"A","age":1}}"#,
            Tool::Book(Booking { nights: 2, guest }),
        ),
        (r#"[TOOL_CALLS]batch[ARGS]{"steps":["clock"]}"#, Tool::Batch { steps: vec![Tool::Clock] }),
    ] {
        let reply = Extractor::new(talker(mistral(), answer)).reply(&asking("?")).unwrap();
        assert_eq!(reply.tool_calls[0].parse::<Tool>().unwrap(), expected);
        assert!(!reply.tool_calls[0].arguments.contains("age"));
        assert_eq!(reply.tool_calls[0].parse::<Guest>().unwrap_err().kind(), ErrorKind::Argument);
    }

    #[derive(serde::Deserialize, schemars::JsonSchema)]
    #[serde(tag = "kind")]
    enum Tagged {
        Only,
    }
    assert!(Tools::from_type::<Tagged>().is_err() && Tools::from_type::<u8>().is_err());
}

#[test]
fn a_required_call_is_typed_in_every_format_whatever_the_model_wants() {
    let tools = Tools::from_type::<Booking>().unwrap().choice(ToolChoice::Required);
    for name in ToolFormat::names() {
        let chat = asking("?").tools(tools.clone()).format(ToolFormat::named(name).unwrap());
        let options = GenerateOptions::new().max_tokens(300);
        let reply = Extractor::new(talker(None, "No")).options(options).reply(&chat).unwrap();
        assert!(reply.tool_calls[0].parse::<Booking>().is_ok(), "{name}: {reply:?}");
    }
}

#[test]
fn a_stream_runs_the_model_only_as_far_as_it_is_read() {
    let chat = Chat::new().system("Be brief.");
    let mut extractor = Extractor::new(talker(mistral(), r#"["ab","c"]"#)).chat(chat);
    let first = extractor.stream::<Vec<String>>("?").unwrap().next().unwrap().unwrap();
    assert_eq!((first.kind(), extractor.model().passes), (EventKind::ValueBegin, 0));

    let mut stream = extractor.stream::<Vec<String>>("?").unwrap();
    let partials: Vec<_> = stream.partials().map(Result::unwrap).collect();
    let expected = json!([[], [""], ["a"], ["ab"], ["ab", ""], ["ab", "c"]]);
    assert_eq!(Value::from(partials), expected);
    assert_eq!(stream.parse::<Vec<String>>().unwrap(), ["ab", "c"]);
}

#[test]
fn a_stream_of_a_reply_has_its_arguments_and_ends_with_its_failure() {
    let mut extractor = Extractor::new(talker(None, CALL));
    let mut stream = extractor.stream_reply(&asking("?")).unwrap();
    let events: Vec<Event> = stream.by_ref().map(Result::unwrap).collect();
    assert_eq!(String::from_iter(events.iter().map(Event::json)), r#"{"city":"Oslo"}"#);
    assert_eq!(stream.message().tool_calls[0].name, "weather");

    let tools = Tools::from_type::<Tool>().unwrap().choice(ToolChoice::Required);
    let chat = asking("?").tools(tools);
    for budget in [true, false] {
        let options = GenerateOptions::new().max_tokens(3).budget(budget);
        let mut extractor = Extractor::new(talker(None, CALL)).options(options);
        assert_eq!(extractor.reply(&chat).unwrap_err().kind(), ErrorKind::Budget);
        let failures = extractor.stream_reply(&chat).unwrap().filter(Result::is_err).count();
        assert_eq!(failures, usize::from(budget));
    }
}
