//! Generated schemas that nest all the keywords, against a validator in both directions.

use maskwright::GrammarOptions;
use rand::SeedableRng;
use rand::rngs::StdRng;

use crate::common::json::crossing_tokens;
use crate::common::schemas::Maker;
use crate::common::validation::{Compared, Variant, compare};

/// `MASKWRIGHT_SEEDS=FIRST..END` runs other seeds than the usual ones.
fn seeds() -> std::ops::Range<u64> {
    let Ok(range) = std::env::var("MASKWRIGHT_SEEDS") else { return 0..400 };
    let (first, end) = range.split_once("..").expect("FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn generated_schemas_agree_with_a_validator() {
    let (crossing, mut compared) = (crossing_tokens(), Compared::default());
    for seed in seeds() {
        let random = &mut StdRng::seed_from_u64(seed);
        let mut maker = Maker::new(random);
        let schema = maker.root(2 + u32::from(seed % 4 == 0));
        println!("seed {seed}: {schema}");
        let values: Vec<_> = (0..60).map(|_| maker.value(2)).collect();
        for variant in Variant::ALL {
            let options = (variant, GrammarOptions::new());
            compare(&schema, options, &values, (&crossing, &[seed]), &mut compared).unwrap();
        }
    }
    let (count, Compared { valid_values, finished_walks }) = (seeds().count(), compared);
    assert!(
        valid_values > 10 * count && finished_walks > count,
        "{valid_values} values, {finished_walks} walks"
    );
}
