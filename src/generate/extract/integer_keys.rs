//! The range of a map's integer keys.
//!
//! `schemars` says only that such keys are digits. The type itself knows more: given the beginning of
//! a text that ends with a key, it either refuses the key or asks for more.

use std::collections::HashMap;

use serde_json::Value;

use super::places::Place;

const INTEGER_KEYS: [&str; 2] = [r"^\d+$", r"^-?\d+$"];

/// The keys `-below..=above`, with or without 0.
#[derive(Clone, Copy, Default)]
struct Keys {
    below: u128,
    has_zero: bool,
    above: u128,
}

impl Keys {
    /// Those of every integer type.
    const COMMON: Keys = Keys { below: 0, has_zero: false, above: i8::MAX as u128 };

    /// `opening` is a text up to where the map begins.
    fn probe(opening: &str, can_begin: &dyn Fn(&str) -> bool) -> Self {
        let takes = |key: String| can_begin(&format!("{opening}{{\"{key}\":"));
        // Under `flatten` and most tagged enums serde reads ahead, and then has strings for keys,
        // which it never turns into integers.
        if takes("x".into()) {
            return Keys::default();
        }
        let widths = [128, 64, 32, 16, 8].map(|bits| u128::MAX >> (128 - bits));
        let above = widths.iter().flat_map(|&max| [max, max / 2]).find(|n| takes(n.to_string()));
        let below = widths.iter().map(|max| max / 2 + 1).find(|n| takes(format!("-{n}")));
        let has_zero = takes("0".into());
        above.map_or(Keys::COMMON, |above| Keys { below: below.unwrap_or(0), has_zero, above })
    }

    fn pattern(self) -> Option<String> {
        let zero = if self.has_zero { "0|" } else { "" };
        let negative = (self.below > 0).then(|| format!("-({})|", from_one_to(self.below)));
        let negative = negative.unwrap_or_default();
        (self.above > 0).then(|| format!("^({zero}{negative}{})$", from_one_to(self.above)))
    }
}

/// A regex for the numbers up to `most`, which has at least two digits.
pub(super) fn from_one_to(most: u128) -> String {
    let digits = most.to_string();
    let mut branches = vec![format!(r"[1-9]\d{{0,{}}}", digits.len() - 2), digits.clone()];
    for (at, digit) in digits.bytes().map(|digit| digit - b'0').enumerate() {
        let (least, rest) = (u8::from(at == 0), digits.len() - at - 1);
        if digit > least {
            branches.push(format!(r"{}[{least}-{}]\d{{{rest}}}", &digits[..at], digit - 1));
        }
    }
    branches.join("|")
}

/// Replaces each pattern of integer keys by that of the keys which the type reads there.
pub(super) fn narrow(root: &mut Value, places: &[Place], can_begin: &dyn Fn(&str) -> bool) {
    let mut found: HashMap<String, Keys> = HashMap::new();
    for Place { pointer, opening, .. } in places {
        let patterns = root.pointer(pointer).map(|schema| &schema["patternProperties"]);
        if INTEGER_KEYS.iter().any(|&keys| patterns.is_some_and(|all| all.get(keys).is_some())) {
            let keys = Keys::probe(opening, can_begin);
            let known = found.entry(pointer.clone()).or_insert(keys);
            *known = if keys.above < known.above { keys } else { *known };
        }
    }
    // A map inside another goes first, while the pointer to it still holds.
    let mut found: Vec<_> = found.into_iter().collect();
    found.sort_by_key(|(pointer, _)| std::cmp::Reverse(pointer.len()));
    for (pointer, keys) in found {
        let patterns = root.pointer_mut(&format!("{pointer}/patternProperties"));
        let Some(patterns) = patterns.and_then(Value::as_object_mut) else { continue };
        let values = INTEGER_KEYS.iter().find_map(|&keys| patterns.remove(keys));
        patterns.extend(keys.pattern().zip(values));
    }
}
