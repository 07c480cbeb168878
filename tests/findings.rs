//! The smallest input of each fault that the targets in `fuzz/` have found.

use maskwright::{Grammar, Sampler, SamplerOptions, Token, Vocabulary};

#[test]
fn min_p_is_exact_where_logits_are_coarse() {
    // Neighbours here are 8 apart, and 1e-6 is e to the -13.8.
    let sampler = Sampler::new(&SamplerOptions::new().min_p(1e-6), &[]).unwrap();
    let distribution = sampler.distribution(&[1e8, 1e8 + 8.0, 1e8 + 16.0], None).unwrap();
    let kept: Vec<_> = distribution.log_probabilities().map(|(token, _)| token).collect();
    assert_eq!(kept, [1, 2]);
}

#[test]
fn a_first_token_that_loses_its_space_is_still_matched_whole() {
    let tokens = ["<eos>", " x", "a", " a"].map(|text| Token::Text(text.into()));
    let vocabulary = Vocabulary::new(tokens, &[0]).unwrap();
    for (lark, expected) in [("start: <[^2]>", &[1, 3][..]), ("start: <[1]> | \"a\"", &[1, 2, 3])] {
        let compiled = Grammar::from_lark(lark).unwrap().compile(&vocabulary).unwrap();
        let mut matcher = compiled.matcher().drop_leading_space(true);
        assert_eq!(Vec::from_iter(matcher.mask().unwrap().allowed()), expected, "{lark}");
        for token in 0..4 {
            let is_accepted = matcher.count_allowed(&[token]).unwrap() == 1;
            assert_eq!(is_accepted, expected.contains(&token), "{lark}, token {token}");
        }
    }
}
