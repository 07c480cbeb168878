//! Plain libFuzzer.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| programs::run(input));
