#![no_main]
use maskwright::Grammar;

maskwright::fuzz_grammar!(Grammar::from_json_schema(include_str!("../../order.schema.json")));

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let _ = shop::invoice(data);
});
