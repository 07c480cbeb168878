//! Random walks through the masks of every schema in a case file.
//!
//! Replaying examples cannot show that a mask allows nothing wrong. Here no walk may meet an empty
//! mask, and the `jsonschema` crate must accept every text that a walk finishes. With a budget, every
//! walk must finish, and in time, and the smallest budget must be near the length of the case's texts.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use indicatif::ProgressIterator;
use jsonschema::{Draft, Validator};
use maskwright::{CompiledGrammar, ErrorKind, GrammarOptions, Matcher, Token, TokenId, Vocabulary};
use maskwright_cases::{Case, Kind, Settings, Tokenizer, read_cases};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::Value;

const EOS: TokenId = 0;
/// A walk wanders for up to this many tokens, then heads for the end.
const WANDER: usize = 150;
const MOST_TOKENS: usize = 3000;
/// How many shorter versions of a text are tried.
const MOST_PRUNINGS: usize = 100;

#[derive(clap::Args)]
pub struct Arguments {
    /// A case file, plain or gzipped
    cases: PathBuf,
    /// Walks on each schema
    #[arg(long, value_name = "N", default_value_t = 2)]
    walks: u64,
    /// Walk under budgets of these multiples of the smallest one that is accepted, such as 1,2,10
    #[arg(long, value_name = "TIMES", value_delimiter = ',')]
    budgets: Vec<NonZeroUsize>,
    /// Take only every Nth case
    #[arg(long, value_name = "N", default_value = "1")]
    every: NonZeroUsize,
    /// Take only the cases whose id contains this
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    only: String,
    #[command(flatten)]
    settings: Settings,
}

#[derive(Default)]
struct Tally {
    schemas: usize,
    valid: usize,
    /// The validator cannot read the schema, or cannot hold the text's numbers exactly.
    unjudged: usize,
    unfinished: usize,
    past_limit: usize,
    /// The schemas whose smallest budget was compared with a text's tokens.
    compared: usize,
    faults: usize,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let cases = read_cases(&arguments.cases)?;
    let cases = cases
        .iter()
        .filter(|case| case.kind == Kind::JsonSchema && case.id.contains(&arguments.only));
    let cases: Vec<&Case> = cases.step_by(arguments.every.get()).collect();
    let mut tally = Tally::default();
    let tokenizer =
        (!arguments.budgets.is_empty()).then(|| Tokenizer::load(Tokenizer::DEFAULT, &[]));
    let tokenizer = tokenizer.transpose()?;
    for case in cases.into_iter().progress() {
        let options = arguments.settings.apply(case.options.apply(GrammarOptions::new()));
        let Ok(grammar) = case.kind.build(&case.grammar, &options) else { continue };
        let compiled = grammar.compile(&vocabulary(case)?)?;
        let validator = validator(&case.grammar);
        tally.schemas += 1;
        if let Some(tokenizer) = &tokenizer {
            let compiled = grammar.compile(tokenizer.vocabulary())?;
            if let Some(fault) = judge_smallest_budget(case, &compiled, tokenizer, &mut tally) {
                tally.faults += 1;
                println!("{}: {fault}", case.id);
            }
        }
        let budgets = arguments.budgets.iter().copied().map(Some);
        let budgets = budgets.chain(arguments.budgets.is_empty().then_some(None));
        let walks = budgets.flat_map(|times| (0..arguments.walks).map(move |_| times));
        for (seed, times) in (0..).zip(walks) {
            let mut text = Vec::new();
            let end = start(&compiled, times)
                .and_then(|(matcher, most_tokens)| walk(matcher, most_tokens, seed, &mut text));
            let fault = match end {
                Ok(true) => judge(&text, validator.as_ref(), &mut tally),
                Ok(false) if times.is_some() => Some("the walk is not finished in time".into()),
                Ok(false) => {
                    tally.unfinished += 1;
                    None
                }
                Err(error) if error.kind() == ErrorKind::Limit => {
                    tally.past_limit += 1;
                    None
                }
                Err(error) => Some(error.to_string()),
            };
            if let Some(fault) = fault {
                tally.faults += 1;
                println!(
                    "{}, seed {seed}: {fault}\n  {:?}",
                    case.id,
                    String::from_utf8_lossy(&text)
                );
            }
        }
    }
    let Tally { schemas, valid, unjudged, unfinished, past_limit, compared, faults } = tally;
    if tokenizer.is_some() {
        println!("{compared} smallest budgets were compared with the tokens of a valid text");
    }
    println!(
        "{schemas} schemas: {valid} valid texts, {unjudged} that the validator cannot judge, \
         {unfinished} unfinished, {past_limit} past a limit, {faults} faults"
    );
    ensure!(faults == 0, "{faults} walks or smallest budgets are faulty");
    Ok(())
}

/// The smallest budget may not pass 1.25 times the tokens of any valid text, plus 2. The case's texts
/// are written compactly, and pruned as far as the grammar allows.
fn judge_smallest_budget(
    case: &Case,
    compiled: &CompiledGrammar,
    tokenizer: &Tokenizer,
    tally: &mut Tally,
) -> Option<String> {
    let is_valid = |value: &Value| {
        let mut matcher = compiled.matcher();
        let tokens = tokenizer.encode(&value.to_string()).unwrap_or_default();
        tokens.iter().all(|&token| matcher.accept_token(token).unwrap_or(false))
            && matcher.is_complete()
    };
    let values = case.accept.iter().filter_map(|text| serde_json::from_str(text).ok());
    let mut value: Value = values.filter(is_valid).min_by_key(|value| value.to_string().len())?;
    let whole = tokenizer.encode(&value.to_string())?.len();
    prune(&mut value, String::new(), &is_valid, &mut { MOST_PRUNINGS });
    let tokens = whole.min(tokenizer.encode(&value.to_string())?.len());
    let needed = compiled.matcher().max_tokens(0).err()?.needed_tokens().unwrap_or(usize::MAX);
    tally.compared += 1;
    (needed > tokens + tokens / 4 + 2)
        .then(|| format!("the smallest budget is {needed}, but {tokens} tokens write {value}"))
}

/// Leaves out or shortens the parts of the value at `pointer`, while `root` stays valid.
fn prune(root: &mut Value, pointer: String, is_valid: &impl Fn(&Value) -> bool, tries: &mut usize) {
    let mut replace = |root: &mut Value, shorter: Value| {
        let Some(place) = root.pointer_mut(&pointer).filter(|_| *tries > 0) else { return false };
        *tries -= 1;
        let old = std::mem::replace(place, shorter);
        is_valid(root) || root.pointer_mut(&pointer).map(|place| *place = old).is_none()
    };
    let at = |root: &Value| root.pointer(&pointer).cloned().unwrap_or_default();
    let parts: Vec<String> = match at(root) {
        Value::Object(members) => {
            for key in members.keys() {
                let mut fewer = at(root);
                fewer.as_object_mut().map(|members| members.shift_remove(key));
                replace(root, fewer);
            }
            members.keys().map(|key| key.replace('~', "~0").replace('/', "~1")).collect()
        }
        Value::Array(items) => {
            let kept = (0..items.len()).find(|&kept| replace(root, items[..kept].into()));
            (0..kept.unwrap_or(items.len())).map(|index| index.to_string()).collect()
        }
        scalar => {
            replace(root, if scalar.is_string() { "".into() } else { 0.into() });
            Vec::new()
        }
    };
    parts.into_iter().for_each(|part| prune(root, format!("{pointer}/{part}"), is_valid, tries));
}

/// Every byte, and pieces of the case's texts, without which few walks would satisfy a pattern.
fn vocabulary(case: &Case) -> Result<Vocabulary> {
    let mut words: BTreeSet<Vec<u8>> = (0..=255).map(|byte| vec![byte]).collect();
    let pieces = case.accept.iter().chain(&case.reject).flat_map(|text| text.split_inclusive('"'));
    words.extend(pieces.filter(|piece| piece.len() < 100).take(2000).map(Vec::from));
    words.extend([r#"","#, r#"":"#, r#""}"#, r#""]"#, r#"",""#, "},{", "]}", "}}"].map(Vec::from));
    let tokens = words.into_iter().map(Token::Text);
    Ok(Vocabulary::new([Token::Control("end".into())].into_iter().chain(tokens), &[EOS])?)
}

/// A schema that names no draft is tried as each, from the newest.
pub fn validator(schema: &str) -> Option<Validator> {
    let schema: Value = serde_json::from_str(schema).ok()?;
    let options = || jsonschema::options().should_validate_formats(true);
    let older = [Draft::Draft201909, Draft::Draft7, Draft::Draft4].into_iter();
    let mut older = older.filter(|_| schema.get("$schema").is_none());
    let build = |draft| options().with_draft(draft).build(&schema).ok();
    options().build(&schema).ok().or_else(|| older.find_map(build))
}

/// A matcher with `times` its smallest budget, and the most tokens that a walk may take.
fn start(
    compiled: &CompiledGrammar,
    times: Option<NonZeroUsize>,
) -> maskwright::Result<(Matcher, usize)> {
    let Some(times) = times else { return Ok((compiled.matcher(), MOST_TOKENS)) };
    let refusal = compiled.matcher().max_tokens(0).expect_err("end-of-sequence takes a token");
    let budget = times.get() * refusal.needed_tokens().ok_or(refusal)?;
    Ok((compiled.matcher().max_tokens(budget)?, budget))
}

/// Whether the walk reached end-of-sequence.
fn walk(
    mut matcher: Matcher,
    most_tokens: usize,
    seed: u64,
    text: &mut Vec<u8>,
) -> maskwright::Result<bool> {
    let vocabulary = matcher.vocabulary().clone();
    let mut random = StdRng::seed_from_u64(seed);
    let wander = random.random_range(0..WANDER);
    for step in 0..most_tokens {
        let allowed: Vec<TokenId> = matcher.mask()?.allowed().collect();
        let favours: fn(&[u8]) -> bool =
            match random.random_range(0..if step < wander { 8 } else { 40 }) {
                0 => |_| true,
                1..=3 => |text| text.len() > 1,
                4 | 5 => |text| text.iter().all(u8::is_ascii_graphic),
                6..=14 => |text| text.iter().any(|byte| br#""{[,:"#.contains(byte)),
                _ => |text| text.last().is_some_and(|byte| br#""}]"#.contains(byte)),
            };
        let fallback: fn(&[u8]) -> bool =
            |text| text.iter().all(|&byte| byte.is_ascii_graphic() && byte != b'\\');
        let among = |favours: fn(&[u8]) -> bool| -> Vec<TokenId> {
            allowed
                .iter()
                .copied()
                .filter(|&token| vocabulary.text(token).is_none_or(favours))
                .collect()
        };
        let choices =
            [among(favours), among(fallback)].into_iter().find(|tokens| !tokens.is_empty());
        let token =
            choices.as_ref().unwrap_or(&allowed).choose(&mut random).copied().unwrap_or(EOS);
        assert!(matcher.accept_token(token)?, "a token in the mask was refused");
        if matcher.is_finished() {
            return Ok(true);
        }
        text.extend_from_slice(vocabulary.text(token).unwrap_or_default());
    }
    Ok(false)
}

/// What is wrong with a finished text, if anything.
fn judge(text: &[u8], validator: Option<&Validator>, tally: &mut Tally) -> Option<String> {
    let value: Value = match serde_json::from_slice(text) {
        Ok(value) => value,
        Err(error) if error.to_string().starts_with("recursion limit") => {
            tally.unjudged += 1;
            return None;
        }
        Err(error) => return Some(error.to_string()),
    };
    match validator.map(|validator| validator.validate(&value)) {
        Some(Ok(())) => tally.valid += 1,
        Some(Err(error)) if !is_rounded(error.instance()) => {
            return Some(format!("at {}: {}", error.instance_path(), error.masked()));
        }
        _ => tally.unjudged += 1,
    }
    None
}

/// Whether `value` holds a number that may have lost digits in the validator.
fn is_rounded(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(is_rounded),
        Value::Object(members) => members.values().any(is_rounded),
        Value::Number(number) if number.is_f64() => {
            let text = number.to_string();
            let digits = text.bytes().take_while(|&byte| byte != b'e').filter(u8::is_ascii_digit);
            digits.count() > 15 || number.as_f64().is_some_and(|float| float.abs() >= 1e15)
        }
        // The validator divides integers as floats.
        Value::Number(number) => number.as_f64().is_some_and(|float| float.abs() >= 2f64.powi(53)),
        _ => false,
    }
}
