//! The slowest cold step of the grammars that allow many tokens, beside llguidance's.
//!
//! Each run compiles the grammar anew, with the masks that grammars share emptied. The first mask is
//! a step like the others. A step's time is its least in several runs.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use maskwright::{BanList, Grammar, GrammarOptions, TokenId, Vocabulary};
use maskwright_cases::{Case, Engine, Kind, Tokenizer};
use serde_json::json;

use crate::llguidance::Llguidance;
use crate::statistics::microseconds;

const RUNS: usize = 7;
const PROSE: &str =
    "The ferry left Lisbon at 7:45, and Zoë counted 12 gulls (or was it 13?) on the way.";
const WORDS: &str = "The quick brown fox jumps over 2 lazy dogs and then sleeps until noon";
const CARD: &str = r"[0-9]{4}( ?[0-9]{4}){3}";

const REGEXES: [(&str, &str); 8] = [
    (r"(?s:.*)", PROSE),
    (r"[^\n]{1,120}", PROSE),
    (r"[a-zA-Z0-9 ]{1,80}", WORDS),
    (r"\w+( \w+)*", WORDS),
    (r"[\p{L}\p{N} ]+", WORDS),
    (r"(\S+ ){0,20}\S+", PROSE),
    (r".*(gulls|terns).*", PROSE),
    (r"[a-z0-9._]+@[a-z0-9-]+(\.[a-z]{2,8})+", "maria.silva@hospital-central.example.org"),
];
const FORMATS: [(&str, &str); 8] = [
    ("date-time", "2027-03-14T15:09:26.535+01:00"),
    ("duration", "P3Y6M4DT12H30M5S"),
    ("email", "maria.silva@hospital-central.example.org"),
    ("hostname", "api.eu-west.example.com"),
    ("ipv4", "192.168.10.254"),
    ("ipv6", "2001:db8:85a3::8a2e:370:7334"),
    ("uri", "https://example.com/docs/getting-started?lang=en#install"),
    ("uuid", "3f2b8c1e-9d4a-4e7b-a6c5-0b1d2e3f4a5b"),
];

struct Trial {
    case: Case,
    bans: Option<BanList>,
}

fn trial(name: &str, kind: Kind, grammar: String, text: String) -> Trial {
    Trial { case: Case::new(name.into(), kind, grammar, vec![text]), bans: None }
}

fn string(keywords: serde_json::Value, text: &str) -> Trial {
    let mut schema = keywords.clone();
    schema["type"] = "string".into();
    trial(&keywords.to_string(), Kind::JsonSchema, schema.to_string(), json!(text).to_string())
}

/// Free text under bans, which llguidance reads as a negated terminal.
fn banned(name: &str, bans: BanList, regex: &str) -> Trial {
    let lark = format!("start: TEXT\nTEXT: /(?s:.*)/ & ~/(?s:.*)({regex})(?s:.*)/");
    Trial { bans: Some(bans), ..trial(name, Kind::Lark, lark, PROSE.into()) }
}

fn trials(vocabulary: &Vocabulary) -> Vec<Trial> {
    let regexes = REGEXES.map(|(regex, text)| trial(regex, Kind::Regex, regex.into(), text.into()));
    let formats = FORMATS.map(|(name, text)| string(json!({"format": name}), text));
    let bounded = [
        string(json!({"maxLength": 90}), PROSE),
        string(json!({"minLength": 40, "maxLength": 2000}), PROSE),
        string(json!({"pattern": "^[A-Za-z0-9 ]+$", "maxLength": 72}), WORDS),
        string(json!({"format": "email", "maxLength": 48}), FORMATS[2].1),
    ];
    let texts = (0..vocabulary.size() as TokenId).filter_map(|id| vocabulary.text(id));
    let words = texts.filter_map(|text| str::from_utf8(text.strip_prefix(b" ")?).ok());
    let is_word = |word: &&str| word.len() > 5 && word.bytes().all(|c| c.is_ascii_lowercase());
    let words: Vec<_> = words.filter(is_word).filter(|word| !PROSE.contains(word)).collect();
    let lists = [10, 1000].map(|count| {
        let words = &words[..count.min(words.len())];
        let list = BanList::new().strings(words.iter().copied());
        banned(&format!("{count} banned words"), list, &words.join("|"))
    });
    let card = banned("banned card numbers", BanList::new().regex(CARD), CARD);
    regexes.into_iter().chain(formats).chain(bounded).chain(lists).chain([card]).collect()
}

/// The compile, and then each step.
fn ours(trial: &Trial, vocabulary: &Vocabulary, tokens: &[TokenId]) -> Result<Vec<Duration>> {
    let (mut mask, Trial { case, bans }) = (vec![0; vocabulary.mask_words()], trial);
    vocabulary.clear_shared_masks();
    let began = Instant::now();
    let mut matcher = match bans {
        Some(bans) => {
            let free = Grammar::from_regex("(?s:.*)")?.compile(vocabulary)?;
            free.matcher().ban(&bans.compile(vocabulary)?)?
        }
        None => {
            case.kind.build(&case.grammar, &GrammarOptions::new())?.compile(vocabulary)?.matcher()
        }
    };
    timed(began, tokens, |token| {
        matcher.fill_mask(&mut mask)?;
        Ok(matcher.accept_token(token)?)
    })
}

fn theirs(case: &Case, peer: &mut Llguidance, tokens: &[TokenId]) -> Result<Vec<Duration>> {
    let began = Instant::now();
    let mut matcher = peer.matcher(case).map_err(|stop| anyhow!("{stop:?}"))?;
    timed(began, tokens, |token| peer.step(&mut matcher, token).map_err(|stop| anyhow!("{stop:?}")))
}

fn timed(
    compile_began: Instant,
    tokens: &[TokenId],
    mut step: impl FnMut(TokenId) -> Result<bool>,
) -> Result<Vec<Duration>> {
    let mut times = vec![compile_began.elapsed()];
    for &token in tokens {
        let began = Instant::now();
        ensure!(step(token)?, "token {token} is not allowed");
        times.push(began.elapsed());
    }
    Ok(times)
}

/// The compile and the slowest step.
fn least_of_runs(mut run: impl FnMut() -> Result<Vec<Duration>>) -> Result<[f64; 2]> {
    let mut least = run()?;
    for _ in 1..RUNS {
        least.iter_mut().zip(run()?).for_each(|(least, time)| *least = time.min(*least));
    }
    Ok([least[0], least[1..].iter().copied().max().unwrap_or_default()].map(|t| microseconds(&t)))
}

pub fn run() -> Result<()> {
    let tokenizer = Arc::new(Tokenizer::load(Tokenizer::DEFAULT, &[])?);
    let (vocabulary, mut peer) = (tokenizer.vocabulary(), Llguidance::new(tokenizer.clone())?);
    vocabulary.prepare();
    let mut out = io::stdout();
    writeln!(out, "{:<50}{:>22}{:>22}{:>8}", "µs", "compile", "slowest step", "ratio")?;
    writeln!(out, "{:<50}{}", "", format!("{:>11}{:>11}", "ours", "llguidance").repeat(2))?;
    for trial in trials(vocabulary) {
        let mut tokens = tokenizer.encode(&trial.case.accept[0]).unwrap_or_default();
        tokens.push(vocabulary.eos_ids()[0]);
        let [compile, step] = least_of_runs(|| ours(&trial, vocabulary, &tokens))?;
        let [their_compile, their_step] =
            least_of_runs(|| theirs(&trial.case, &mut peer, &tokens)).unwrap_or([f64::NAN; 2]);
        let (name, ratio) = (&trial.case.id, their_step / step);
        write!(out, "{name:<50}{compile:>11.0}{their_compile:>11.0}")?;
        writeln!(out, "{step:>11.1}{their_step:>11.1}{ratio:>8.1}")?;
    }
    Ok(())
}
