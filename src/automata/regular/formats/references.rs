//! Formats that name a resource or a place in one.

use super::hosts::ipv6;
use super::{HEX, Recipe};

/// RFC 3986's `unreserved` and `sub-delims`.
const PLAIN: &str = r"A-Za-z0-9\-._~!$&'()*+,;=";
/// RFC 3987's `iprivate`.
const PRIVATE: &str = r"\x{E000}-\x{F8FF}\x{F0000}-\x{FFFFD}\x{100000}-\x{10FFFD}";
pub(super) const POINTER: &str = "(?:/(?:[^~]|~[01])*)?";

/// RFC 3987's `ucschar`.
fn international() -> String {
    let planes: String =
        (1..=0xD).map(|plane| format!(r"\x{{{plane:X}0000}}-\x{{{plane:X}FFFD}}")).collect();
    format!(
        r"\x{{A0}}-\x{{D7FF}}\x{{F900}}-\x{{FDCF}}\x{{FDF0}}-\x{{FFEF}}{planes}\x{{E1000}}-\x{{EFFFD}}"
    )
}

pub(super) fn uri(may_be_relative: bool) -> Recipe {
    identifier("", "", may_be_relative)
}

pub(super) fn iri(may_be_relative: bool) -> Recipe {
    identifier(&international(), PRIVATE, may_be_relative)
}

/// RFC 3986's grammar, with more characters allowed `anywhere` and `in_query`.
fn identifier(anywhere: &str, in_query: &str, may_be_relative: bool) -> Recipe {
    let one = |more: &str| format!("(?:[{PLAIN}{anywhere}{more}]|%{HEX}{HEX})");
    let scheme = "[A-Za-z][A-Za-z0-9+.-]*:";
    let literal = format!(r"\[(?:{}|[vV]{HEX}+\.[{PLAIN}:]+)\]", ipv6(7));
    // An IPv4 address is also a registered name.
    let authority = format!(r"//(?:{}*@)?(?:{literal}|{}*)(?::\d*)?", one(":"), one(""));
    let segments = format!("(?:/{}*)?", one(":@/"));
    let rootless = format!("{}+{segments}", one(":@"));
    let rooted = format!("(?:{authority}{segments}|/(?:{rootless})?)?");
    let start = if may_be_relative {
        format!("(?:{scheme})?{rooted}|{scheme}{rootless}|{}+{segments}", one("@"))
    } else {
        format!("{scheme}(?:{rooted}|{rootless})")
    };
    let (query, fragment) = (one(&format!(":@/?{in_query}")), one(":@/?"));
    Recipe::exact(format!(r"(?:{start})(?:\?{query}*)?(?:#{fragment}*)?"))
}

pub(super) fn uri_template() -> Recipe {
    let literal = format!(r"[!#$&-;=?-\[\]_a-z~{}{PRIVATE}]|%{HEX}{HEX}", international());
    let word = format!("(?:[A-Za-z0-9_]|%{HEX}{HEX})+");
    let variable = format!(r"{word}(?:\.{word})*(?::[1-9]\d{{0,3}}|\*)?");
    Recipe::exact(format!(r"(?:{literal}|\{{[+#./;?&=,!@|]?{variable}(?:,{variable})*\}})*"))
}

pub(super) fn uuid() -> Recipe {
    Recipe::exact(format!("{HEX}{{8}}(?:-{HEX}{{4}}){{3}}-{HEX}{{12}}"))
}

pub(super) fn relative_json_pointer() -> Recipe {
    let count = r"(?:0|[1-9]\d*)";
    // Only draft 2020-12 may shift an index, and validators differ on it.
    Recipe::between(
        format!("{count}(?:#|{POINTER})"),
        format!("{count}(?:[+-]{count})?(?:#|{POINTER})"),
    )
}
