#![no_main]

use maskwright_fuzz::{run, targets};

libfuzzer_sys::fuzz_target!(|input: &[u8]| run(targets::costs, input));
