//! The smallest input of each fault that the targets in `fuzz/` have found.

use maskwright::{Sampler, SamplerOptions};

#[test]
fn min_p_is_exact_where_logits_are_coarse() {
    // Neighbours here are 8 apart, and 1e-6 is e to the -13.8.
    let sampler = Sampler::new(&SamplerOptions::new().min_p(1e-6), &[]).unwrap();
    let distribution = sampler.distribution(&[1e8, 1e8 + 8.0, 1e8 + 16.0], None).unwrap();
    let kept: Vec<_> = distribution.log_probabilities().map(|(token, _)| token).collect();
    assert_eq!(kept, [1, 2]);
}
