//! The sampler on any floats, against a reference that sorts.

use maskwright::{ErrorKind, Result, TokenId, apply_mask};
use rand::RngExt;

use crate::Choices;
use crate::common::sampling::{Case, random_mask};
use crate::notes::note;

/// How far a share that is summed in `f32` may be from the reference's.
const SLACK: f32 = 1e-4;

fn float(choices: &mut Choices) -> f32 {
    const EDGES: [f32; 10] =
        [0.0, 1.0, 2.0, f32::NAN, f32::INFINITY, f32::MAX, f32::MIN_POSITIVE, 1e-45, 1e30, 1e8];
    match choices.random_range(0..4) {
        0 => f32::from_be_bytes(std::array::from_fn(|_| choices.byte())),
        1 => choices.one_of(&EDGES) * choices.one_of(&[1.0, 1.0, -1.0]),
        2 => f32::from(choices.byte()) / 255.0,
        _ => f32::from(choices.byte() as i8) / 4.0,
    }
}

fn case(choices: &mut Choices) -> Case {
    let mut setting = |usual| if choices.one_in(3) { float(choices) } else { usual };
    let [temperature, top_p, min_p, repetition, frequency, presence, bias] =
        [1.0, 1.0, 0.0, 1.0, 0.0, 0.0, 0.0].map(&mut setting);
    let top_k = choices.one_of(&[0, 0, 0, 1, 2, 3, 9, 130, 600, usize::MAX]);
    let length =
        choices.one_of(&[0, 0, 0, 100, 120, 500, 1000, 4200]) + choices.random_range(0..40);
    let token = |choices: &mut Choices| choices.random_range(0..length as TokenId + 2);
    let (bias, prompt) = ((token(choices), bias), choices.several(0, 4, token));
    let output = choices.several(0, 6, token);
    // Long rows repeat a few values and their neighbours, so that there are ties and near ties.
    let values = choices.several(1, 12, float);
    let (density, spread) =
        (choices.one_of(&[0.0, 0.03, 0.5, 0.95]), choices.one_of(&[1, 3, 9999]));
    let logit = |choices: &mut Choices| {
        let draw = choices.random::<u32>();
        let value = values[(draw >> 24) as usize % values.len()];
        f32::from_bits(value.to_bits() ^ (draw % spread))
    };
    let logits = choices.several(length, length, logit);
    let bits = (length + choices.random_range(0..80)).saturating_sub(40);
    let mask = (density > 0.0).then(|| random_mask(choices, bits, density));
    Case {
        logits,
        mask,
        prompt,
        output,
        bias,
        repetition,
        frequency,
        presence,
        temperature,
        top_k,
        top_p,
        min_p,
    }
}

/// Any logits, masks and settings.
pub fn sampler(_: &[u8], choices: &mut Choices) -> Result<()> {
    let case = case(choices);
    note(format_args!(
        "{:?}",
        Case { logits: case.logits.iter().take(40).copied().collect(), ..case.clone() }
    ));
    let (logits, mask) = (&case.logits, case.mask.as_deref());
    if let Some(mask) = mask {
        check_masking(logits, mask);
    }
    let is_in_range = (0.0..=f32::MAX).contains(&case.temperature)
        && [case.top_p, case.min_p].iter().all(|share| (0.0..=1.0).contains(share))
        && [case.frequency, case.presence].iter().all(|penalty| penalty.abs() <= 2.0)
        && (case.repetition > 0.0 && case.repetition.is_finite())
        && case.bias.1 < f32::INFINITY;
    let mut sampler = match case.try_sampler(choices.random()) {
        Ok(sampler) if is_in_range => sampler,
        Err(error) if !is_in_range && error.kind() == ErrorKind::Argument => return Ok(()),
        made => panic!("in range: {is_in_range}, but {made:?}"),
    };
    let failure = sampler.sample(logits, mask).err().map(|error| error.kind());
    if case.bias.0 as usize >= logits.len() {
        assert_eq!(failure, Some(ErrorKind::Argument));
        return Ok(());
    }
    let scaled = |share: f32, by: f32| (share * by).min(1.0);
    let top_p = |by| if case.top_p < 1.0 { scaled(case.top_p, by) } else { 1.0 };
    let kept = |by: f32| {
        // A subnormal `min_p` is too coarse to scale.
        let min_p = scaled(case.min_p, 1.0 / by);
        let min_p = if by > 1.0 { min_p.next_down().max(0.0) } else { min_p };
        Case { top_p: top_p(by), min_p, ..case.clone() }.reference()
    };
    let (fewest, most) = (kept(1.0 - SLACK), kept(1.0 + SLACK));
    assert_eq!(failure, most.is_empty().then_some(ErrorKind::NoToken));
    if failure.is_some() {
        return Ok(());
    }
    note("compiled");
    let found = sampler.distribution(logits, mask)?;
    let count = found.log_probabilities().len();
    // A token whose log-probability is below every `f32` is left out.
    let least = fewest.iter().filter(|(_, log)| *log > f64::from(f32::MIN) / 2.0).count();
    assert!((least..=most.len()).contains(&count), "{count} kept, not {least} to {}", most.len());
    let total = most[..count].iter().map(|(_, log)| log.exp()).sum::<f64>().ln();
    for &(token, log) in &most[..count] {
        let (found, expected) = (f64::from(found.log_probability(token)), log - total);
        assert!((found - expected).abs() < 1e-4 * (1.0 - expected), "{token}: {found}, {expected}");
    }
    sampler.accept(choices.random_range(0..logits.len() as TokenId));
    sampler.rollback(1)?;
    for _ in 0..4 {
        let token = sampler.sample(logits, mask)?;
        let log = most.iter().find(|(kept, _)| *kept == token).map(|(_, log)| *log);
        assert!(log.is_some_and(|log| log > -45.0), "{token} is drawn, at {log:?}");
    }
    Ok(())
}

fn check_masking(logits: &[f32], mask: &[u32]) {
    let mut masked = logits.to_vec();
    apply_mask(&mut masked, mask);
    for (token, (after, &before)) in masked.iter().zip(logits).enumerate() {
        let is_allowed = mask.get(token / 32).is_some_and(|word| word >> (token % 32) & 1 == 1);
        let expected = if is_allowed { before } else { f32::NEG_INFINITY };
        assert_eq!(after.to_bits(), expected.to_bits(), "token {token}");
    }
}
