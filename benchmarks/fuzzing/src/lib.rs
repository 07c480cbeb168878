//! The programs. Each reads an input with one crate, and writes what it has read with that crate.

use std::hint::black_box;
use std::path::Path;
use std::sync::Once;
use std::{env, fs, panic};

/// Runs the program that this build's feature names. A panic does not end the run: the first input
/// for each place is written to the folder `FINDINGS`.
pub fn run(input: &[u8]) {
    static HOOK: Once = Once::new();
    thread_local!(static PLACE: std::cell::Cell<String> = const { std::cell::Cell::new(String::new()) });
    HOOK.call_once(|| {
        panic::set_hook(Box::new(|info| {
            let place = info.location().map(ToString::to_string).unwrap_or_default();
            PLACE.set(place.rsplit('/').take(3).collect::<Vec<_>>().join("@"));
        }));
    });
    let Ok(text) = str::from_utf8(input) else { return };
    if panic::catch_unwind(|| program(text)).is_err()
        && let Some(folder) = env::var_os("FINDINGS")
    {
        let file = Path::new(&folder).join(format!("panic-{}", PLACE.take()));
        if !file.exists() {
            fs::write(file, input).expect("the folder FINDINGS exists");
        }
    }
}

fn program(text: &str) {
    if cfg!(feature = "sqlparser") {
        sql(text);
    } else if cfg!(feature = "geojson") {
        geography(text);
    } else if cfg!(feature = "pddl") {
        planning(text);
    } else if cfg!(feature = "shop") {
        _ = black_box(shop::invoice(text.as_bytes()));
    }
}

fn sql(text: &str) {
    let dialect = sqlparser::dialect::GenericDialect;
    for statement in sqlparser::parser::Parser::parse_sql(&dialect, text).unwrap_or_default() {
        black_box(statement.to_string());
    }
}

fn geography(text: &str) {
    let Ok(document) = text.parse::<geojson::GeoJson>() else { return };
    black_box(document.to_string());
    if let Ok(shapes) = geo_types::GeometryCollection::<f64>::try_from(&document) {
        black_box(geojson::FeatureCollection::from(&shapes));
    }
}

fn planning(text: &str) {
    use pddl::{Parser, Pretty};
    // The crate's time doubles with each level of arithmetic, and a fuzzer that hangs loses its state.
    const MOST_LEVELS: i32 = 12;
    let mut level = 0;
    let is_shallow = text.bytes().all(|byte| {
        level += i32::from(byte == b'(') - i32::from(byte == b')');
        level <= MOST_LEVELS
    });
    if !is_shallow {
        return;
    }
    if let Ok(domain) = pddl::Domain::from_str(text) {
        black_box(domain.pretty(80).to_string());
    }
    if let Ok(problem) = pddl::Problem::from_str(text) {
        black_box(problem.pretty(80).to_string());
    }
}

/// The schema or the Lark grammar in the file `GRAMMAR`.
#[cfg(feature = "fuzzers")]
pub fn grammar() -> maskwright::Result<maskwright::Grammar> {
    let file = env::var("GRAMMAR").expect("GRAMMAR names a file");
    let text = fs::read_to_string(&file).expect("the grammar can be read");
    if file.ends_with(".json") {
        maskwright::Grammar::from_json_schema(&text)
    } else {
        maskwright::Grammar::from_lark(&text)
    }
}
