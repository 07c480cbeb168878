//! Drafts in the loop: they save passes, and change neither a text nor its chance.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::ControlFlow;

use maskwright::{
    BanList, Drafter, ErrorKind, Extractor, GenerateOptions, Generation, Grammar, LanguageModel,
    ModelError, Output, SamplerOptions, Token, TokenId, Vocabulary, generate, generate_batch,
};

use super::common::vocabularies::{bytes_and, single_bytes};
use super::{PROMPT, Scripted, regex, schema};

/// A scripted model that checks drafts.
struct Checking(Scripted);

impl LanguageModel for Checking {
    type Context = Vec<TokenId>;

    fn vocabulary(&self) -> &Vocabulary {
        &self.0.vocabulary
    }

    fn context_tokens(&self) -> usize {
        self.0.context_tokens
    }

    fn prompt(&mut self, text: &str) -> Result<Vec<TokenId>, ModelError> {
        self.0.prompt(text)
    }

    fn new_context(&mut self) -> Self::Context {
        Vec::new()
    }

    fn logits(&mut self, read: &mut Vec<TokenId>, new: &[TokenId]) -> Result<Vec<f32>, ModelError> {
        self.0.logits(read, new)
    }

    fn draft_tokens(&self, _: usize) -> usize {
        usize::MAX
    }

    fn draft_logits(
        &mut self,
        rows: Vec<(&mut Self::Context, &[TokenId], usize)>,
    ) -> Vec<Result<Vec<Vec<f32>>, ModelError>> {
        Vec::from_iter(rows.into_iter().map(|(read, tokens, count)| {
            let (before, last) = tokens.split_at(tokens.len() - count);
            read.extend(before);
            last.iter().map(|&token| self.0.logits(read, &[token])).collect()
        }))
    }

    fn forget(&mut self, read: &mut Self::Context, tokens: usize) -> Result<(), ModelError> {
        read.truncate(read.len() - tokens);
        Ok(())
    }
}

impl Checking {
    fn run(&mut self, grammar: &Grammar, options: &GenerateOptions) -> Output {
        let compiled = grammar.compile(&self.0.vocabulary).unwrap();
        generate(self, Generation::new(&compiled, &PROMPT, options), |_| ControlFlow::Continue(()))
            .unwrap()
    }
}

/// A logit from 0 to 2 that depends on the whole output, so a context that is off by a token shows.
fn noise(output: &[u8], token: Option<&[u8]>) -> f32 {
    (BuildHasherDefault::<DefaultHasher>::default().hash_one((output, token)) % 1000) as f32 / 500.0
}

fn eager() -> Drafter {
    Drafter::new().token_cost(0.0).unwrap()
}

const PETS: &str = r#"{"type": "array", "maxItems": 4, "items": {"type": "object", "properties": {
    "name": {"type": "string", "pattern": "^[a-c]{1,5}$"}, "kind": {"enum": ["cat", "cow"]}
}, "required": ["name"], "additionalProperties": false}}"#;

#[test]
fn a_seeded_text_is_the_same_under_every_option() {
    let vocabulary = bytes_and(&[b"{\"", b"\":", b"\",", b"name", b"kind", b"ca", b"\"}"]);
    let liking = |output: &[u8], token: Option<&[u8]>| match token {
        Some([byte]) if byte.is_ascii_whitespace() || b"]\\".contains(byte) => -3.0,
        _ => noise(output, token) + 2.0 * token.map_or(0, <[u8]>::len) as f32,
    };
    let mut model = Checking(Scripted::new(&vocabulary, liking));
    let bans = BanList::new().strings(["bc"]).compile(&vocabulary).unwrap();
    let (grammar, drafter, mut drafted, mut accepted) = (schema(PETS), eager(), 0, 0);
    for seed in 0..32 {
        let sampling = SamplerOptions::new().temperature((seed % 3) as f32 * 0.6).seed(seed);
        let mut options = GenerateOptions::new()
            .sampling(sampling.frequency_penalty(0.1).top_p(0.9))
            .forced_tokens(seed & 1 == 0)
            .budget(seed & 2 == 0)
            .max_tokens(if seed & 4 == 0 { 25 } else { 60 });
        if seed & 8 == 0 {
            options = options.bans(bans.clone());
        }
        model.0.context_tokens = if seed & 16 == 0 { 20 } else { 1000 };
        let plain = model.run(&grammar, &options);
        let output = model.run(&grammar, &options.drafter(drafter.clone()));
        assert_eq!((&output.tokens, output.stop), (&plain.tokens, plain.stop), "seed {seed}");
        assert_eq!(output.budget_shaped, plain.budget_shaped);
        assert!(output.forward_passes <= plain.forward_passes && plain.drafted_tokens == 0);
        drafted += output.drafted_tokens;
        accepted += output.accepted_draft_tokens;
    }
    assert!(accepted > 100 && drafted > accepted + 100, "{accepted} of {drafted}");
}

const TEMPERATURE: f64 = 1.3;
const TOP_P: f64 = 0.85;
const PENALTY: f64 = 0.3;

/// The chance of each text of five letters, worked out with no code of the sampler's.
fn exact(text: Vec<u8>, chance: f64, chances: &mut BTreeMap<Vec<u8>, f64>) {
    if text.len() == 5 {
        chances.insert(text, chance);
        return;
    }
    let mut weights = b"abc".map(|letter| {
        let count = text.iter().filter(|&&byte| byte == letter).count() as f64;
        let penalty = PENALTY * (count + count.min(1.0));
        (((f64::from(noise(&text, Some(&[letter]))) - penalty) / TEMPERATURE).exp(), letter)
    });
    weights.sort_by(|one, other| other.0.total_cmp(&one.0));
    let sum = |count: usize| weights[..count].iter().map(|(weight, _)| weight).sum::<f64>();
    let kept = (1..=3).find(|&count| sum(count) >= TOP_P * sum(3)).unwrap();
    for &(weight, letter) in &weights[..kept] {
        exact([&text[..], &[letter]].concat(), chance * weight / sum(kept), chances);
    }
}

#[test]
fn sampled_texts_have_the_models_exact_distribution() {
    const RUNS: u64 = 4000;
    // The first token is the prompt, from which the drafts are copied.
    let tokens = ["abcab bcaac cabba", "a", "b", "c", "<eos>"].map(|text| Token::Text(text.into()));
    let vocabulary = Vocabulary::new(tokens, &[4]).unwrap();
    let mut model = Checking(Scripted::new(&vocabulary, noise));
    let compiled = regex("[abc]{5}").compile(&vocabulary).unwrap();
    let sampling = SamplerOptions::new().temperature(TEMPERATURE as f32).top_p(TOP_P as f32);
    let sampling = sampling.frequency_penalty(PENALTY as f32).presence_penalty(PENALTY as f32);
    let (drafter, mut counts, mut drafted, mut accepted) = (eager(), BTreeMap::new(), 0, 0);
    for seed in 0..RUNS {
        let options = GenerateOptions::new().budget(false).sampling(sampling.clone().seed(seed));
        let generation = Generation::new(&compiled, &PROMPT, &options.drafter(drafter.clone()));
        let output = generate(&mut model, generation, |_| ControlFlow::Continue(())).unwrap();
        *counts.entry(output.text.into_bytes()).or_insert(0.0) += 1.0;
        drafted += output.drafted_tokens;
        accepted += output.accepted_draft_tokens;
    }
    assert!(accepted > 300 && drafted > 2 * accepted, "{accepted} of {drafted}");
    let mut chances = BTreeMap::new();
    exact(Vec::new(), 1.0, &mut chances);
    assert!(counts.keys().all(|text| chances.contains_key(text)));
    let terms = chances.iter().map(|(text, chance)| {
        let expected = chance * RUNS as f64;
        (counts.get(text).unwrap_or(&0.0) - expected).powi(2) / expected
    });
    // Pearson's statistic has this mean, and twice that as its variance.
    let (statistic, mean) = (terms.sum::<f64>(), chances.len() as f64 - 1.0);
    assert!(statistic < mean + 4.0 * (2.0 * mean).sqrt(), "{statistic} for a mean of {mean}");
}

const ANSWER: &str = "{\n  \"name\": \"Rex\",\n  \"kind\": \"dog\"\n}";
const PET: &str = r#"{"type": "object", "properties": {"name": {}, "kind": {}}}"#;

#[test]
fn an_extractor_drafts_by_default_if_its_model_can() {
    let saying = || Scripted::saying(&single_bytes(), ANSWER);
    let passes = |options| {
        let mut extractor = Extractor::new(Checking(saying())).options(options);
        assert_eq!(extractor.text(&schema(PET), "").unwrap(), ANSWER);
        extractor.last_output().unwrap().forward_passes
    };
    let mut extractor = Extractor::new(saying());
    assert_eq!(extractor.text(&schema(PET), "").unwrap(), ANSWER);
    let plain = extractor.last_output().unwrap().forward_passes;
    assert_eq!(passes(GenerateOptions::new().drafter(eager().max_tokens(0).unwrap())), plain);
    assert!(passes(GenerateOptions::new()) < plain * 2 / 3);
}

#[test]
fn a_stream_stops_its_row_in_the_middle_of_a_draft() {
    let mut model = Checking(Scripted::saying(&single_bytes(), ANSWER));
    let compiled = schema(PET).compile(model.vocabulary()).unwrap();
    let drafting = GenerateOptions::new().drafter(eager());
    let rows = [&drafting, &drafting, &GenerateOptions::new()];
    let rows = rows.map(|options| Generation::new(&compiled, &PROMPT, options));
    let outputs = generate_batch(&mut model, rows, |row, step| match (row, step.text) {
        (0, "i") => ControlFlow::Break(()),
        _ => ControlFlow::Continue(()),
    });
    let texts = Vec::from_iter(outputs.into_iter().map(|output| output.unwrap().text));
    assert_eq!(texts, ["{\n  \"name\": \"Rex\",\n  \"ki", ANSWER, ANSWER]);
}

#[test]
fn a_model_that_fails_on_a_draft_fails_its_row() {
    let mut model = Checking(Scripted::saying(&single_bytes(), ANSWER));
    let compiled = schema(PET).compile(model.vocabulary()).unwrap();
    let generation = Generation::new(&compiled, &[1], &GenerateOptions::new().drafter(eager()));
    let error = generate(&mut model, generation, |_| ControlFlow::Continue(())).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Model);
}
