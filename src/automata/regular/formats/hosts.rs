//! IP addresses, host names and mailboxes.

use super::Recipe;

const LETTER_OR_DIGIT: &str = "A-Za-z0-9";
/// Left-to-right letters that IDNA 2008 allows in any context: lower-case Latin, Greek and
/// Cyrillic, kana, Han and Hangul.
const IDN_LETTER: &str = "ß-öø-ÿāăąćčďđēėęěğģīįıķĺļľłńņňőœŕřśşšţťūůűųźżžșțά-ώа-џґ\
    \u{3041}-\u{3096}\u{30A1}-\u{30FA}\u{30FC}\u{4E00}-\u{9FA5}\u{AC00}-\u{D7A3}";
const ATOM_CHAR: &str = r"A-Za-z0-9!#$%&'*+\-/=?^_`{|}~";
const NOT_ASCII: &str = r"\x{80}-\x{10FFFF}";

const MAX_LABEL: usize = 63;
const MAX_HOSTNAME: u64 = 253;
const MAX_MAILBOX: u64 = 254;
const MAX_LOCAL_PART: usize = 64;
/// With at most five bytes of Punycode for each letter, this many fit in a label.
const MAX_IDN_LABEL: usize = 11;
/// The most characters in a local part that is not ASCII, each of which may take four bytes.
const MAX_IDN_LOCAL_PART: usize = MAX_LOCAL_PART / 4;

pub(super) fn ipv4() -> String {
    let octet = r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)";
    format!(r"{octet}(?:\.{octet}){{3}}")
}

/// An address that has at most `beside_gap` groups if it has a `::`.
pub(super) fn ipv6(beside_gap: usize) -> String {
    let (group, ipv4) = ("[0-9A-Fa-f]{1,4}", ipv4());
    let mut forms = format!("(?:{group}:){{6}}(?:{group}:{group}|{ipv4})");
    for before in 0..=beside_gap {
        let head = vec![group; before].join(":");
        let tail = match beside_gap - before {
            0 => String::new(),
            1 => format!("(?:{group})?"),
            room => format!("(?:(?:{group}:){{0,{}}}(?:{group}(?::{group})?|{ipv4}))?", room - 2),
        };
        forms += &format!("|{head}::{tail}");
    }
    format!("(?:{forms})")
}

/// A label without hyphens in both third and fourth place, which would mark an encoding.
fn label(letters: &str, max: usize) -> String {
    let (end, any) = (format!("[{letters}]"), format!(r"[{letters}\-]"));
    let long = format!("{any}(?:{end}{any}|-{end}){any}{{0,{}}}", max - 5);
    format!("{end}(?:(?:{any}{{0,2}}|{long}){end})?")
}

fn domain() -> String {
    let label = label(LETTER_OR_DIGIT, MAX_LABEL);
    format!(r"(?:{label}\.)*{label}")
}

/// Names outside ASCII are held to four short labels, so that their encoding is never too long.
fn idn_domain() -> String {
    let unicode = label(&format!("a-z0-9{IDN_LETTER}"), MAX_IDN_LABEL);
    let label = format!("(?:{unicode}|{})", label(LETTER_OR_DIGIT, 24));
    format!(r"(?:{}|{label}(?:\.{label}){{0,3}})", domain())
}

pub(super) fn early_hostname() -> Recipe {
    let (end, any) = (format!("[{LETTER_OR_DIGIT}]"), format!("[{LETTER_OR_DIGIT}-]"));
    let label = format!("{end}(?:{any}{{0,{}}}{end})?", MAX_LABEL - 2);
    Recipe { max_length: MAX_HOSTNAME, ..Recipe::exact(format!(r"(?:{label}\.)*{label}")) }
}

pub(super) fn hostname() -> Recipe {
    Recipe { max_length: MAX_HOSTNAME, ..Recipe::between(domain(), loose_domain(LETTER_OR_DIGIT)) }
}

pub(super) fn idn_hostname() -> Recipe {
    let outer = loose_domain(&format!("{LETTER_OR_DIGIT}{NOT_ASCII}"));
    Recipe { max_length: MAX_HOSTNAME, ..Recipe::between(idn_domain(), outer) }
}

fn loose_domain(letters: &str) -> String {
    let label = format!("[{letters}]+(?:-+[{letters}]+)*");
    format!(r"(?:{label}\.)*{label}")
}

pub(super) fn email() -> Recipe {
    let short_enough = format!(r#"(?s)(?:"|[^@]{{1,{MAX_LOCAL_PART}}}@).*"#);
    mailbox("", &domain(), short_enough, MAX_MAILBOX)
}

pub(super) fn idn_email() -> Recipe {
    let (ascii, unicode) = (MAX_LOCAL_PART, MAX_IDN_LOCAL_PART);
    let quoted = format!(r#""[ -~]*|".{{0,{}}}"@[^"]*"#, unicode - 1);
    let short_enough = format!("(?s){quoted}|(?:[!#-?A-~]{{1,{ascii}}}|[^@\"]{{1,{unicode}}})@.*");
    // The limit is in bytes, and the window counts characters.
    mailbox(NOT_ASCII, &idn_domain(), short_enough, MAX_MAILBOX - 3 * unicode as u64)
}

fn mailbox(more_chars: &str, domain: &str, short_enough: String, max_length: u64) -> Recipe {
    let atom = format!("[{ATOM_CHAR}{more_chars}]+");
    // Each character may take two bytes, and so do the quotes.
    let quoted =
        format!(r#""(?:[ !#-\[\]-~{more_chars}]|\\[!-~]){{0,{}}}""#, MAX_LOCAL_PART / 2 - 1);
    let literal = format!(r"\[(?:{}|IPv6:{})\]", ipv4(), ipv6(6));
    let mailbox = format!(r"(?:{atom}(?:\.{atom})*|{quoted})@(?:{domain}|{literal})");
    Recipe { inner: vec![mailbox, short_enough], max_length, outer: Some("(?s).+@.+".into()) }
}
