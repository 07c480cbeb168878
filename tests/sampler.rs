//! The sampler, against known values and a reference that sorts.

mod common;

use common::sampling::Case;
use maskwright::{
    BatchRow, ErrorKind, Grammar, LogitProcessor, Matcher, Sampler, SamplerOptions, Token, TokenId,
    TokenMask, Vocabulary, apply_mask, sample_batch,
};
use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};

const INF: f32 = f32::INFINITY;

fn options() -> SamplerOptions {
    SamplerOptions::new().seed(1)
}

fn sampler(options: SamplerOptions) -> Sampler {
    Sampler::new(&options, &[]).unwrap()
}

fn logits_of(probabilities: &[f32]) -> Vec<f32> {
    probabilities.iter().map(|probability| probability.ln()).collect()
}

fn kept(sampler: &Sampler, logits: &[f32], mask: Option<&[u32]>) -> Vec<TokenId> {
    sampler.distribution(logits, mask).unwrap().log_probabilities().map(|(id, _)| id).collect()
}

fn draws(mut sampler: Sampler, logits: &[f32], mask: Option<&[u32]>, n: usize) -> Vec<TokenId> {
    (0..n).map(|_| sampler.sample(logits, mask).unwrap()).collect()
}

#[test]
fn top_k_and_top_p_give_the_known_values() {
    let logits = logits_of(&[0.52, 0.18, 0.11, 0.07, 0.04, 0.02, 0.015, 0.015, 0.015, 0.015]);
    let top_three = sampler(options().top_k(3)).distribution(&logits, None).unwrap();
    let percent = [0, 1, 2, 3].map(|token| (top_three.probability(token) * 100.0).round());
    assert_eq!(percent, [64.0, 22.0, 14.0, 0.0]);
    assert_eq!(top_three.log_probability(3), -INF);
    assert_eq!(kept(&sampler(options().top_p(0.9)), &logits, None), [0, 1, 2, 3, 4]);
}

#[test]
fn a_bound_that_is_reached_exactly_counts_as_reached() {
    let logits = logits_of(&[0.40, 0.25, 0.15, 0.10, 0.05, 0.05]);
    for options in [options().top_p(0.9), options().min_p(0.25)] {
        assert_eq!(kept(&sampler(options.clone()), &logits, None), [0, 1, 2, 3]);
        assert_eq!(draws(sampler(options), &logits, None, 500).iter().max(), Some(&3));
    }
}

#[test]
fn ties_go_to_the_lower_id() {
    let logits = [-0.0, 0.0].repeat(500);
    let cases =
        [(options().temperature(0.0), 1), (options().top_k(5), 5), (options().top_p(0.3), 300)];
    for (options, count) in cases {
        assert_eq!(kept(&sampler(options.clone()), &logits, None), Vec::from_iter(0..count));
        assert_eq!(draws(sampler(options), &logits, None, 3000).iter().max(), Some(&(count - 1)));
    }
}

#[test]
fn top_lists_the_likeliest_first() {
    let distribution = sampler(options()).distribution(&[1.0, 3.0, 2.0, 3.0], None).unwrap();
    let top = |n| distribution.top(n).iter().map(|&(token, _)| token).collect::<Vec<_>>();
    assert_eq!((top(0), top(3), top(9)), (vec![], vec![1, 3, 2], vec![1, 3, 2, 0]));
}

#[test]
fn distributions_equal_the_reference() {
    let mut random = Random::seed_from_u64(1);
    for number in 0..1500 {
        let case = Case::random(&mut random);
        let (expected, mask) = (case.reference(), case.mask.as_deref());
        let found = case.sampler(0).distribution(&case.logits, mask);
        if expected.is_empty() {
            assert_eq!(found.unwrap_err().kind(), ErrorKind::NoToken, "case {number}");
            continue;
        }
        let found = found.unwrap();
        assert_eq!(found.log_probabilities().len(), expected.len(), "case {number}");
        for (token, expected) in expected {
            let error = f64::from(found.log_probability(token)) - expected;
            assert!(error.abs() < 1e-5 * (1.0 - expected), "case {number}, token {token}");
        }
    }
}

#[test]
fn drawn_frequencies_pass_a_chi_square_test() {
    const DRAWS: usize = 2000;
    let mut random = Random::seed_from_u64(2);
    let (mut all_chi_square, mut all_freedom) = (0.0, 0.0);
    for number in 0..200 {
        let case = Case::random(&mut random);
        let expected = case.reference();
        if expected.is_empty() {
            continue;
        }
        let mut counts = vec![0.0; case.logits.len()];
        for token in draws(case.sampler(number), &case.logits, case.mask.as_deref(), DRAWS) {
            counts[token as usize] += 1.0;
        }
        // Tokens are pooled, from the least likely, until each bin expects 20 draws.
        let mut bins = vec![(0.0, 0.0)];
        for &(token, log_probability) in expected.iter().rev() {
            if bins.last().unwrap().1 >= 20.0 {
                bins.push((0.0, 0.0));
            }
            let bin = bins.last_mut().unwrap();
            *bin = (bin.0 + counts[token as usize], bin.1 + log_probability.exp() * DRAWS as f64);
        }
        assert_eq!(bins.iter().map(|bin| bin.0).sum::<f64>(), DRAWS as f64, "case {number}");
        let chi_square: f64 = bins.iter().map(|(seen, due)| (seen - due).powi(2) / due).sum();
        let freedom = bins.len() as f64 - 1.0;
        assert!(chi_square < freedom + 5.0 * (2.0 * freedom).sqrt() + 10.0, "case {number}");
        (all_chi_square, all_freedom) = (all_chi_square + chi_square, all_freedom + freedom);
    }
    assert!(all_freedom > 1000.0);
    assert!((all_chi_square - all_freedom).abs() < 4.0 * (2.0 * all_freedom).sqrt());
}

#[test]
fn a_masked_token_is_never_drawn_under_extreme_logits_and_settings() {
    let mut random = Random::seed_from_u64(3);
    for _ in 0..3000 {
        let mut case = Case::random(&mut random);
        let mut one_of = |values: &[f32]| *values.choose(&mut random).unwrap();
        let odd = [f32::NAN, INF, -INF, f32::MAX, f32::MIN, 1e-45, -1e-45, 0.0, 1e30, -7.0];
        let values = [one_of(&odd), one_of(&odd), one_of(&odd), one_of(&odd)];
        case.logits.iter_mut().for_each(|logit| *logit = one_of(&values));
        case.temperature = one_of(&[1e-45, 1e-20, 1.0, 1e30, f32::MAX]);
        case.repetition = one_of(&[1e-45, 1.0, f32::MAX]);
        case.bias.1 = one_of(&[f32::MIN, f32::MAX]);
        case.top_p = one_of(&[1e-45, 0.5, 1f32.next_down(), 1.0]);
        case.min_p = one_of(&[0.0, 1e-45, 1.0]);
        let (mut sampler, mask) = (case.sampler(0), case.mask.as_deref());
        let mut masked = case.logits.clone();
        mask.inspect(|mask| apply_mask(&mut masked, mask));
        match sampler.sample(&case.logits, mask) {
            Ok(token) => {
                assert!(masked[token as usize] > -INF);
                let distribution = sampler.distribution(&case.logits, mask).unwrap();
                let total: f32 = distribution.log_probabilities().map(|(_, log)| log.exp()).sum();
                assert!(distribution.probability(token) > 0.0 && (total - 1.0).abs() < 1e-3);
            }
            Err(error) => {
                assert_eq!(error.kind(), ErrorKind::NoToken);
                assert!(masked.iter().all(|&logit| logit.is_nan() || logit == -INF));
            }
        }
    }
}

#[test]
fn infinite_logits_share_all_the_probability() {
    let distribution = sampler(options()).distribution(&[INF, 1e30, INF], None).unwrap();
    assert_eq!([0, 1, 2].map(|token| distribution.probability(token)), [0.5, 0.0, 0.5]);
}

#[test]
fn a_row_with_no_token_left_is_an_error() {
    let cases: [(&[f32], Option<&[u32]>); 5] = [
        (&[], None),
        (&[f32::NAN, -INF], None),
        (&[1.0; 64], Some(&[])),
        (&[1.0; 40], Some(&[0, 1 << 8, 1])),
        (&[INF, f32::NAN], Some(&[0b10])),
    ];
    for (logits, mask) in cases {
        assert_eq!(sampler(options()).sample(logits, mask).unwrap_err().kind(), ErrorKind::NoToken);
    }
    let banned = sampler(options().logit_bias(0, -INF)).sample(&[INF], None);
    assert_eq!(banned.unwrap_err().kind(), ErrorKind::NoToken);
}

#[test]
fn settings_out_of_range_are_named() {
    type Setter = fn(SamplerOptions, f32) -> SamplerOptions;
    let settings: [(&str, Setter, &[f32]); 7] = [
        ("temperature", SamplerOptions::temperature, &[-0.1]),
        ("top_p", SamplerOptions::top_p, &[-0.1, 1.1]),
        ("min_p", SamplerOptions::min_p, &[-0.1, 1.1]),
        ("repetition_penalty", SamplerOptions::repetition_penalty, &[0.0, -1.0]),
        ("frequency_penalty", SamplerOptions::frequency_penalty, &[-2.1, 2.1]),
        ("presence_penalty", SamplerOptions::presence_penalty, &[-2.1, 2.1]),
        ("logit_bias", |options, bias| options.logit_bias(3, bias), &[]),
    ];
    for (name, set, values) in settings {
        for &value in values.iter().chain(&[f32::NAN, INF]) {
            let error = Sampler::new(&set(options(), value), &[]).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Argument);
            assert!(error.cause().starts_with(name), "{error}");
        }
    }
    let error = sampler(options().logit_bias(2, 1.0)).sample(&[0.0; 2], None).unwrap_err();
    assert_eq!(error.cause(), "logit_bias names token 2, but there are 2 logits");
}

#[test]
fn rollback_restores_the_penalties() {
    let mut random = Random::seed_from_u64(4);
    for _ in 0..100 {
        let mut case = Case::random(&mut random);
        let mut sampler = case.sampler(0);
        assert_eq!(
            sampler.rollback(case.output.len() + 1).unwrap_err().kind(),
            ErrorKind::Argument
        );
        let tokens = random.random_range(0..=case.output.len());
        sampler.rollback(tokens).unwrap();
        case.output.truncate(case.output.len() - tokens);
        let expected = case.sampler(0).distribution(&case.logits, None).ok();
        assert_eq!(sampler.distribution(&case.logits, None).ok(), expected);
    }
}

#[test]
fn a_seed_gives_the_same_tokens_on_every_machine_and_release() {
    let logits: Vec<f32> = (0..1000).map(|token| (token * 37 % 101) as f32 / 20.0).collect();
    let tokens = |options: SamplerOptions| draws(sampler(options.top_p(0.5)), &logits, None, 8);
    assert_eq!(tokens(options()), [150, 128, 139, 543, 120, 322, 999, 229]);
    assert_ne!(tokens(options()), tokens(options().seed(2)));
    assert_ne!(tokens(SamplerOptions::new()), tokens(SamplerOptions::new()));
}

#[test]
fn a_large_top_k_is_exact_wherever_the_high_logits_lie() {
    for period in 2..=70 {
        let logits: Vec<f32> = (0..8000).map(|token| f32::from(token % period == 0)).collect();
        let mut expected = Vec::from_iter(0..8000);
        expected.sort_by_key(|token| token % period != 0);
        expected.truncate(500);
        expected.sort();
        assert_eq!(kept(&sampler(options().top_k(500)), &logits, None), expected);
    }
}

#[test]
fn a_warm_call_allocates_nothing() {
    let mut random = Random::seed_from_u64(5);
    draws(sampler(options()), &[0.0; 8300], None, 1);
    for _ in 0..300 {
        let mut case = Case::random(&mut random);
        let (mut sampler, mask) = (case.sampler(0), case.mask.as_deref());
        let mut drawn = false;
        let allocations = allocation_counter::measure(|| {
            drawn = sampler.sample(&case.logits, mask).is_ok();
            apply_mask(&mut case.logits, mask.unwrap_or_default());
        });
        assert!(!drawn || allocations.count_total == 0, "{case:?}");
    }
}

/// A matcher over the tokens `a`, `b`, `ab`, `1` and end-of-sequence.
fn matcher(regex: &str) -> Matcher {
    let texts = ["a", "b", "ab", "1", "</s>"].map(|text| Token::Text(text.into()));
    let vocabulary = Vocabulary::new(texts, &[4]).unwrap();
    Grammar::from_regex(regex).unwrap().compile(&vocabulary).unwrap().matcher()
}

#[test]
fn the_processor_follows_its_grammar_and_masks_padding() {
    let allowed = |processor: &mut LogitProcessor| {
        let mut logits = [0.5; 70];
        processor.process(&mut logits).unwrap();
        assert!(logits.iter().all(|&logit| logit == 0.5 || logit == -INF));
        (0..70).filter(|&token| logits[token] == 0.5).collect::<Vec<_>>()
    };
    let mut processor = LogitProcessor::new(matcher("ab1?"));
    assert_eq!(allowed(&mut processor), [0, 2]);
    assert!(!processor.accept_token(1).unwrap());
    assert!(processor.accept_token(2).unwrap());
    assert_eq!(allowed(&mut processor), [3, 4]);

    let mut too_few = [0.5; 3];
    assert_eq!(processor.process(&mut too_few).unwrap_err().kind(), ErrorKind::NoToken);
    assert_eq!(too_few, [0.5; 3]);

    processor.matcher_mut().rollback(1).unwrap();
    assert_eq!(allowed(&mut processor), [0, 2]);
}

#[test]
fn a_row_draws_the_same_tokens_alone_and_anywhere_among_failing_rows() {
    const STEPS: usize = 30;
    let logits = [0.3, 0.1, 0.2, 0.9, 0.0, 0.4];
    let request = |number: u64| {
        let options = options().seed(number).top_p(0.9).frequency_penalty(0.1 * number as f32);
        // The vocabulary has no `z`, and the last row's logits are NaN.
        let regex = [Some("[ab]{99}"), None, Some("(1a?){99}"), Some("z"), Some("a+")];
        let logits = if number == 4 { [f32::NAN; 6] } else { logits };
        (number, logits, sampler(options), regex[number as usize].map(matcher))
    };

    let mut requests = Vec::from_iter((0..5).map(request));
    let mut outputs = vec![Vec::new(); 5];
    let mut random = Random::seed_from_u64(6);
    for _ in 0..STEPS {
        requests.shuffle(&mut random);
        let results =
            sample_batch(requests.iter_mut().map(|(_, logits, sampler, matcher)| {
                BatchRow::new(logits, sampler, matcher.as_mut())
            }));
        for (request, result) in requests.iter().zip(results) {
            outputs[request.0 as usize].push(result.map_err(|error| error.kind()));
        }
    }

    for (number, logits, mut sampler, mut matcher) in (0..3).map(request) {
        for drawn in &outputs[number as usize] {
            let mask = matcher.as_mut().map(|matcher| matcher.mask().unwrap());
            let token = sampler.sample(&logits, mask.as_ref().map(TokenMask::words)).unwrap();
            assert!(matcher.as_mut().is_none_or(|matcher| matcher.accept_token(token).unwrap()));
            sampler.accept(token);
            assert_eq!(*drawn, Ok(token));
        }
    }
    assert_eq!(outputs[3..], [[Err(ErrorKind::NoToken); STEPS]; 2]);
}
