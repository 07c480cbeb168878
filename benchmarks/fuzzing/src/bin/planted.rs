//! Two planted faults. Each needs an 8-byte constant that no schema names, deep in a document that
//! its program accepts.
#![no_main]

use serde_json::Value;

maskwright::fuzz_grammar!(programs::grammar());

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if cfg!(feature = "shop") && shop::invoice(input).is_ok() {
        for item in items(&parse(input), "items") {
            for part in items(item, "parts") {
                assert!(part["message"].as_str() != Some("Xq7#kZ2!"), "the planted string");
            }
        }
    } else if cfg!(feature = "geojson") && geojson::GeoJson::from_reader(input).is_ok() {
        for feature in items(&parse(input), "features") {
            assert!(feature["id"].as_u64() != Some(0x1f2e_3d4c_5b6a_7988), "the planted number");
        }
    }
});

fn parse(input: &[u8]) -> Value {
    serde_json::from_slice(input).unwrap_or_default()
}

fn items<'a>(object: &'a Value, key: &str) -> &'a [Value] {
    object[key].as_array().map_or(&[], Vec::as_slice)
}
