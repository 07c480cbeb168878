//! Every path that this processor has, against naive loops.

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::{BLOCK, Block, Cutoff, Kernels, Softmax, Weights};

type Random = Xoshiro256PlusPlus;

const INF: f32 = f32::INFINITY;

/// Runs `check` on the same seeded logits and masks for every path.
fn for_each_case(mut check: impl FnMut(Kernels, &[f32], &[u32], &mut Random)) {
    for kernels in Kernels::available() {
        let random = &mut Random::seed_from_u64(1);
        for len in (0..300).chain([2047, 2048, 2049, 5003]) {
            let signalling = f32::from_bits(INF.to_bits() | 1);
            let odd =
                [f32::NAN, -f32::NAN, signalling, INF, -INF, 0.0, -0.0, 1.0, f32::MAX, f32::MIN];
            let odd_share = *[0.0, 0.02, 0.9].choose(random).unwrap();
            let logits: Vec<f32> = (0..len)
                .map(|_| match random.random_bool(odd_share) {
                    true => *odd.choose(random).unwrap(),
                    false => random.random_range(-40..40) as f32 / 4.0,
                })
                .collect();
            let density = *[0.0, 0.005, 0.5, 0.995, 1.0].choose(random).unwrap();
            let words = (len / 32 + random.random_range(0..6usize)).saturating_sub(2);
            let mut word =
                || (0..32).map(|bit| u32::from(random.random_bool(density)) << bit).sum();
            let mask: Vec<u32> = (0..words).map(|_| word()).collect();
            check(kernels, &logits, &mask, random);
        }
    }
}

fn allows(mask: &[u32], at: usize) -> bool {
    at / 32 < mask.len() && mask[at / 32] & (1 << (at % 32)) != 0
}

fn load(kernels: Kernels, logits: &[f32], mask: Option<&[u32]>) -> (Vec<Block>, Vec<f32>) {
    let len = logits.len().div_ceil(BLOCK);
    let (mut blocks, mut maxima) = (vec![Block([7.0; BLOCK]); len], vec![7.0; len]);
    kernels.load(logits, mask, &mut blocks, &mut maxima);
    (blocks, maxima)
}

#[test]
fn applying_a_mask_changes_only_what_it_bans() {
    for_each_case(|kernels, logits, mask, _| {
        let mut masked = logits.to_vec();
        kernels.apply_mask(&mut masked, mask);
        for (at, (logit, masked)) in logits.iter().zip(masked).enumerate() {
            let expected = if allows(mask, at) { *logit } else { -INF };
            assert_eq!(masked.to_bits(), expected.to_bits(), "{kernels:?} at {at}");
        }
    });
}

#[test]
fn allowed_tokens_are_counted_and_listed() {
    for_each_case(|kernels, _, mask, _| {
        let all = 0..mask.len() as u32 * 32;
        let expected: Vec<u32> = all.filter(|&at| allows(mask, at as usize)).collect();
        let mut listed = Vec::new();
        kernels.list_allowed(mask, &mut listed);
        assert_eq!(listed, expected, "{kernels:?}");
        assert_eq!(kernels.count_allowed(mask), expected.len(), "{kernels:?}");
    });
}

#[test]
fn loading_gives_clean_scores_and_their_maxima() {
    for_each_case(|kernels, logits, mask, _| {
        for mask in [Some(mask), None] {
            let expected = |at: usize| match logits.get(at) {
                Some(logit) if !logit.is_nan() && mask.is_none_or(|mask| allows(mask, at)) => {
                    logit.min(f32::MAX)
                }
                _ => -INF,
            };
            let (blocks, maxima) = load(kernels, logits, mask);
            for (block, scores) in blocks.iter().enumerate() {
                assert_eq!(scores.0, std::array::from_fn(|at| expected(block * BLOCK + at)));
                assert_eq!(maxima[block], scores.0.into_iter().fold(-INF, f32::max));
                let part = &scores.0[..logits.len() % BLOCK];
                assert_eq!(kernels.max(part), part.iter().copied().fold(-INF, f32::max));
            }
        }
    });
}

#[test]
fn weights_are_exponentials_with_the_same_bits_on_every_path() {
    let portable = *Kernels::available().last().unwrap();
    for_each_case(|kernels, logits, mask, random| {
        let logits: Vec<f32> = logits.iter().map(|logit| logit.clamp(-INF, 10.0)).collect();
        let (blocks, maxima) = load(kernels, &logits, Some(mask));
        let softmax = Softmax { max: 10.0, scale: random.random_range(0.01..6.0) };
        let score = *[-10.0, -0.0, 0.0, 1.0, 10.0].choose(random).unwrap();
        let cutoff = Cutoff { score, ties_end: random.random_range(0..=logits.len() as u32 + 130) };
        let [sums, portable_sums] = [kernels, portable].map(|kernels| {
            let mut sums = vec![7.0; blocks.len()];
            let (mut weights, mut again) = (blocks.clone(), sums.clone());
            let weigh = |weights: Weights, cutoff, sums: &mut [f32]| {
                kernels.weigh_blocks(&blocks, &maxima, weights, cutoff, sums);
            };
            weigh(Weights::New(softmax, &mut weights), cutoff, &mut sums);
            let wider = Cutoff { score: -10.0, ties_end: u32::MAX };
            weigh(Weights::New(softmax, &mut weights), wider, &mut again);
            weigh(Weights::Known(&weights), cutoff, &mut again);
            assert_eq!(sums, again, "{kernels:?}");
            sums
        });
        assert_eq!(sums, portable_sums, "{kernels:?}");
        for (block, scores) in blocks.iter().enumerate() {
            let weights = kernels.weigh_scores(scores, block, softmax, cutoff);
            assert_eq!(weights, portable.weigh_scores(scores, block, softmax, cutoff));
            let (bits, mut sum) = (kernels.kept_scores(scores, block, cutoff), 0.0);
            for (at, score) in scores.0.into_iter().enumerate() {
                let is_early = block * BLOCK + at < cutoff.ties_end as usize;
                let is_kept = score > cutoff.score || (score == cutoff.score && is_early);
                assert_eq!(bits >> at & 1 == 1, is_kept, "{kernels:?}");
                let exponent = f64::from((score - softmax.max) * softmax.scale);
                let expected = if is_kept { exponent.exp2() } else { 0.0 };
                assert!((f64::from(weights[at]) - expected).abs() <= expected * 4e-7, "{score}");
                sum += expected;
            }
            assert!((f64::from(sums[block]) - sum).abs() <= sum * 1e-6, "{kernels:?}");
        }
    });
}
