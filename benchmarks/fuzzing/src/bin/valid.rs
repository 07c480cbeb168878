//! libFuzzer with valid texts alone.
#![no_main]

maskwright::fuzz_grammar!(valid_only: programs::grammar());
libfuzzer_sys::fuzz_target!(|input: &[u8]| programs::run(input));
