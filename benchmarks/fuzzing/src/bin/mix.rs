//! libFuzzer with Maskwright's default mix.
#![no_main]

maskwright::fuzz_grammar!(programs::grammar());
libfuzzer_sys::fuzz_target!(|input: &[u8]| programs::run(input));
