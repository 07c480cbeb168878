//! The calls that lead up to a matcher. Each frees its inputs before its result is used.

use maskwright_c::*;
use rand::RngExt;

use super::arguments::{Buffer, Text, list, made, number, succeeded};
use crate::Choices;
use crate::common::rules::Rules;
use crate::common::schemas::Maker;
use crate::generate::options::limits;
use crate::generate::patterns::{Dialect, regex};
use crate::generate::{lark, tags};
use crate::notes::note;

const WORDS: [&str; 24] = [
    "<eos>", "<c>", "a", "b", "\"", "{", "}", "[", "]", ",", ":", "1", " ", "é", "ab", " a", "\":",
    "null", "<t>", "</t>", "\n", "(", "", "0",
];

fn ids(choices: &mut Choices) -> Vec<u32> {
    choices.several(0, 3, |choices| number(choices) as u32)
}

fn text(text: &str, choices: &mut Choices) -> Text {
    note(text);
    Text::new(text, choices)
}

pub unsafe fn vocabulary(choices: &mut Choices) -> Option<Box<mw_vocabulary>> {
    let eos = if choices.one_in(12) { ids(choices) } else { vec![0] };
    let (ends, count) = (eos.as_ptr(), eos.len());
    let vocabulary = made(match choices.random_range(0..12) {
        0 => {
            let json = r#"{"model":{"vocab":{"e":0,"▁a":1,"1":2}},"decoder":{"type":"Metaspace","replacement":"▁"}}"#;
            let json = Text::new(json, choices);
            mw_vocabulary_from_tokenizer_json(json.start(), json.length, ends, count)
        }
        1 => {
            let (ranks, name) = (Text::new("YQ== 1\nMQ== 2", choices), Text::new("<eos>", choices));
            let (start, length) = (ranks.start(), ranks.length);
            mw_vocabulary_from_tiktoken(start, length, &name.start(), &0, 1, ends, count)
        }
        _ => {
            let odd = Text::one_of(&WORDS, choices);
            let (mut starts, mut lengths): (Vec<_>, Vec<_>) =
                WORDS.iter().map(|word| (word.as_ptr().cast(), word.len())).unzip();
            starts.push(odd.start());
            lengths.push(odd.length);
            let mut kinds = [MW_TOKEN_TEXT; WORDS.len() + 1];
            kinds[..2].fill(MW_TOKEN_CONTROL);
            kinds[WORDS.len()] = choices.one_of(&[0, 0, 0, 0, 0, 1, 2, 3]);
            let (starts, lengths, size) = (starts.as_ptr(), lengths.as_ptr(), kinds.len());
            mw_vocabulary_from_tokens(starts, lengths, kinds.as_ptr(), size, ends, count)
        }
    });
    let (mut ids, count) = (Buffer::new(1, 77, choices), &mut std::mem::MaybeUninit::uninit());
    succeeded(mw_vocabulary_eos_ids(vocabulary.as_deref(), ids.start(), ids.length, Some(count)));
    vocabulary
}

unsafe fn options(choices: &mut Choices) -> Option<Box<mw_grammar_options>> {
    let (mut options, mut bounds, low) = (mw_grammar_options_new(), mw_limits_new(), limits());
    mw_limits_set(bounds.as_deref_mut(), c"compile_work".as_ptr(), low.compile_work);
    mw_limits_set(bounds.as_deref_mut(), c"step_work".as_ptr(), low.step_work);
    if choices.one_in(4) {
        let names = ["nesting", "automaton_states", "parser_items", "cache_bytes", "grammar_bytes"];
        let name = Text::one_of(&names, choices);
        succeeded(mw_limits_set(bounds.as_deref_mut(), name.start(), number(choices)));
    }
    succeeded(mw_grammar_options_set_limits(options.as_deref_mut(), bounds.as_deref()));
    mw_limits_free(bounds);
    for _ in 0..choices.random_range(0..3) {
        let (options, number) = (options.as_deref_mut(), number(choices));
        let [a, b] = [(); 2].map(|()| Text::one_of(&[", ", ": ", ",", ":", "date", "{}"], choices));
        succeeded(match choices.random_range(0..7) {
            0 => mw_grammar_options_set_key_order(options, number as u32),
            1 => mw_grammar_options_set_max_whitespace(options, number as u16),
            2 => mw_grammar_options_set_separators(options, a.start(), b.start()),
            3 => mw_grammar_options_set_closed_objects(options, true),
            4 => mw_grammar_options_set_escaped_constants(options, true),
            5 => mw_grammar_options_add_format(options, a.start(), b.start(), b.length),
            _ => mw_grammar_options_add_document(options, a.start(), b.start(), b.length),
        });
    }
    options
}

pub unsafe fn grammar(choices: &mut Choices, depth: u32) -> Option<Box<mw_grammar>> {
    if depth > 0 && choices.one_in(3) {
        return combined(choices, depth);
    }
    let (owned, word) = (options(choices), Text::one_of(&WORDS, choices));
    let options = owned.as_deref();
    let read = |read: unsafe extern "C" fn(_, _, _) -> _, text: Text| {
        read(text.start(), text.length, options)
    };
    let grammar = made(match choices.random_range(0..11) {
        0 => {
            let schema = Maker::new(choices).root(1).to_string();
            read(mw_grammar_from_json_schema, text(&schema, choices))
        }
        1 => read(mw_grammar_from_regex, text(&regex(choices, Dialect::Rust, 2), choices)),
        2 => read(mw_grammar_from_gbnf, text(&Rules::random(choices).text(false), choices)),
        3 => read(mw_grammar_from_lark, text(&lark::lark(choices, true), choices)),
        4 => {
            let tag = tags::format(choices, true, 1).to_string();
            read(mw_grammar_from_structural_tag, text(&tag, choices))
        }
        5 => {
            let texts = choices.several(0, 3, |choices| Text::one_of(&WORDS, choices));
            let (starts, lengths) = list(&texts);
            let lengths = if choices.one_in(2) { lengths.as_ptr() } else { std::ptr::null() };
            mw_grammar_from_choices(starts.as_ptr(), lengths, texts.len(), options)
        }
        6 => mw_grammar_literal(word.start(), word.length),
        7 => mw_grammar_control_token(word.start()),
        8 => mw_grammar_text_until(word.start(), word.length),
        9 => {
            let (document, at) = (text("a é\"ab", choices), &mut std::mem::MaybeUninit::uninit());
            let pattern = choices.one_of(&[std::ptr::null(), word.start()]);
            let quotes = made(mw_quotes_new(document.start(), document.length, pattern, None));
            succeeded(mw_quotes_locate(quotes.as_deref(), word.start(), word.length, Some(at)));
            mw_grammar_from_quotes(quotes.as_deref())
        }
        _ => {
            let json = text(r#"[{"name":"a","parameters":{"required":["b"]}}]"#, choices);
            let mut tools = made(mw_tools_new(json.start(), json.length));
            let (setting, number) = (tools.as_deref_mut(), number(choices) as u32);
            succeeded(match choices.random_range(0..5) {
                0 => mw_tools_set_choice(setting, number),
                1 => mw_tools_set_named_choice(setting, word.start()),
                2 => mw_tools_set_reasoning(setting, number),
                3 => mw_tools_set_reasoning_tokens(setting, number),
                _ => mw_tools_set_response_schema(setting, word.start(), word.length),
            });
            let name = Text::one_of(&["hermes", "qwen3-coder", "llama3", "harmony"], choices);
            let format = made(mw_tool_format_named(name.start()));
            mw_grammar_from_tools(tools.as_deref(), format.as_deref(), options)
        }
    });
    mw_grammar_options_free(owned);
    let (mut lines, count) = (Buffer::new(80, 7, choices), &mut std::mem::MaybeUninit::uninit());
    succeeded(mw_grammar_warnings(grammar.as_deref(), lines.start(), lines.length, Some(count)));
    grammar
}

unsafe fn combined(choices: &mut Choices, depth: u32) -> Option<Box<mw_grammar>> {
    let owned = [(); 2].map(|()| grammar(choices, depth - 1));
    let parts = [owned[0].as_deref(), owned[1].as_deref()];
    let (way, count) = (choices.random_range(0..6), choices.one_of(&[2, 2, 1, 0]));
    let (min, max) = (number(choices), number(choices));
    note(format_args!("combination {way} of {count}, from {min} to {max}"));
    let grammar = made(match way {
        0 => mw_grammar_sequence(parts.as_ptr(), count),
        1 => mw_grammar_choice(parts.as_ptr(), count),
        2 => mw_grammar_repeat(parts[0], min, max),
        3 => mw_grammar_intersection(parts[0], parts[1]),
        4 => mw_grammar_complement(parts[0]),
        _ => {
            let triggers = [(); 2].map(|()| Text::one_of(&WORDS, choices));
            let (starts, lengths) = list(&triggers);
            mw_grammar_triggered(starts.as_ptr(), lengths.as_ptr(), parts.as_ptr(), count)
        }
    });
    owned.into_iter().for_each(|part| mw_grammar_free(part));
    grammar
}

pub unsafe fn matcher(choices: &mut Choices) -> Option<Box<mw_matcher>> {
    let (vocabulary, grammar) = (vocabulary(choices), grammar(choices, 2));
    let compiled = made(mw_compile(grammar.as_deref(), vocabulary.as_deref()));
    let mut options = mw_matcher_options_new();
    mw_matcher_options_set_drop_leading_space(options.as_deref_mut(), choices.one_in(4));
    if choices.one_in(3) {
        let budget = number(choices).saturating_mul(3) as usize;
        note(format_args!("budget: {budget}"));
        mw_matcher_options_set_max_tokens(options.as_deref_mut(), budget);
    }
    if choices.one_in(3) {
        let (mut list, ids) = (mw_ban_list_new(), ids(choices));
        let (string, pattern) = (Text::one_of(&WORDS, choices), Text::new("a+1", choices));
        succeeded(mw_ban_list_add_tokens(list.as_deref_mut(), ids.as_ptr(), ids.len()));
        succeeded(mw_ban_list_add_string(list.as_deref_mut(), string.start(), string.length));
        succeeded(mw_ban_list_add_regex(list.as_deref_mut(), pattern.start(), pattern.length));
        let bans = made(mw_bans_new(list.as_deref(), vocabulary.as_deref()));
        succeeded(mw_matcher_options_set_bans(options.as_deref_mut(), bans.as_deref()));
        mw_ban_list_free(list);
        mw_bans_free(bans);
    }
    mw_vocabulary_free(vocabulary);
    mw_grammar_free(grammar);
    let matcher = made(mw_matcher_new(compiled.as_deref(), options.as_deref()));
    mw_compiled_free(compiled);
    mw_matcher_options_free(options);
    matcher
}

pub unsafe fn sampler(choices: &mut Choices) -> Option<Box<mw_sampler>> {
    let (mut options, prompt) = (mw_sampler_options_new(), ids(choices));
    mw_sampler_options_set_seed(options.as_deref_mut(), number(choices));
    let (setting, value) =
        (options.as_deref_mut(), choices.one_of(&[0.5, 1.0, 0.0, -1.0, f32::NAN]));
    succeeded(match choices.random_range(0..8) {
        0 => mw_sampler_options_set_temperature(setting, value),
        1 => mw_sampler_options_set_top_p(setting, value),
        2 => mw_sampler_options_set_logit_bias(setting, number(choices) as u32, value),
        3 => mw_sampler_options_set_repetition_penalty(setting, value),
        _ => mw_sampler_options_set_top_k(setting, number(choices) as usize),
    });
    let sampler = made(mw_sampler_new(options.as_deref(), prompt.as_ptr(), prompt.len()));
    mw_sampler_options_free(options);
    sampler
}
