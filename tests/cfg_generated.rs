//! Whole masks of generated grammars, against a naive recogniser.

mod common;

use common::rules::{Rules, compare};
use maskwright::Limits;
use rand::SeedableRng;
use rand::rngs::StdRng;

#[test]
fn masks_equal_those_of_a_naive_recogniser() {
    let mut limits = Limits::default();
    limits.parser_items = usize::MAX;
    let check = |seed| {
        let random = &mut StdRng::seed_from_u64(seed);
        compare(&Rules::random(random), limits.clone(), random).unwrap()
    };
    let compared: usize = (0..400).map(check).sum();
    assert!(compared > 3000, "only {compared} masks were compared");
}
