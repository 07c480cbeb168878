//! The scalars that serde reads more narrowly than `schemars` says.

use std::net::{AddrParseError, SocketAddr, SocketAddrV4, SocketAddrV6};
use std::str::FromStr;

use serde_json::{Value, json};

use super::integer_keys::from_one_to;
use super::places::Place;

/// `refusal` gives the type's objection to the beginning of a text.
pub(super) fn narrow(root: &mut Value, places: &[Place], refusal: &dyn Fn(&str) -> Option<String>) {
    for Place { pointer, opening, .. } in places {
        let Some(schema) = root.pointer_mut(pointer) else { continue };
        let has_type = |name: &str| {
            schema["type"] == name
                || schema["type"].as_array().is_some_and(|names| names.contains(&name.into()))
        };
        let is_wide = schema["format"] == "int128" || schema["format"] == "uint128";
        let is_buffered = |place: &Place| place.pointer != *pointer || place.reads_ahead;
        if is_wide && places.iter().all(is_buffered) {
            // serde's buffer gives no 128-bit integer, however small.
            *schema = if has_type("null") { json!({"type": "null"}) } else { json!(false) };
        } else if has_type("string")
            && let Some(pattern) = refusal(&format!("{opening}\"\"")).and_then(socket_pattern)
        {
            schema["pattern"] = pattern.into();
        }
    }
}

/// The pattern of the socket addresses that a type reads, if `refusal` is how such a type refuses
/// the empty string.
///
/// Comparing texts is the only way to tell. `schemars` describes a socket address as any string,
/// and serde passes on the `AddrParseError` only as a message. The expected text comes from the
/// standard library at run time, so a change of its wording does no harm.
fn socket_pattern(refusal: String) -> Option<String> {
    fn refuses<T: FromStr<Err = AddrParseError>>(refusal: &str) -> bool {
        "".parse::<T>().is_err_and(|error| refusal.starts_with(&error.to_string()))
    }
    let (octet, group) = (format!("(0|{})", from_one_to(u8::MAX.into())), "[0-9a-fA-F]{1,4}");
    let v4 = format!(r"{octet}(\.{octet}){{3}}");
    let groups = |fewest: usize, most: usize| match most {
        0 => String::new(),
        _ => format!("({group}(:{group}){{{},{}}})", fewest.max(1) - 1, most - 1),
    };
    // `::` stands for at least one of the eight groups.
    let shortened =
        (0..8).map(|left| format!("{}::({})?", groups(left, left), groups(1, 7 - left)));
    let v6 = format!(r"\[({}|{})\]", groups(8, 8), shortened.collect::<Vec<_>>().join("|"));
    let hosts = match refusal.as_str() {
        refusal if refuses::<SocketAddr>(refusal) => format!("{v4}|{v6}"),
        refusal if refuses::<SocketAddrV4>(refusal) => v4,
        refusal if refuses::<SocketAddrV6>(refusal) => v6,
        _ => return None,
    };
    Some(format!("^({hosts}):(0|{})$", from_one_to(u16::MAX.into())))
}
