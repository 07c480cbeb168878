#![no_main]
use maskwright::{Grammar, TextGenerator};
use std::sync::LazyLock;

static TEXTS: LazyLock<TextGenerator> = LazyLock::new(|| {
    let grammar = Grammar::from_json_schema(include_str!("../../order.schema.json")).unwrap();
    TextGenerator::new(&grammar).unwrap()
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    TEXTS.fuzz_mutate(data, size, max_size, seed)
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let _ = shop::invoice(data);
});
