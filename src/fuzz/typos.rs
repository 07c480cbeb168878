//! Small slips in a text of any kind.

use crate::support::chooser::Chooser;

const FOREIGN_CHARS: [char; 16] =
    ['a', 'x', 'Z', '0', '9', ' ', '.', ',', '-', '_', '"', '(', '}', '@', '#', '€'];

/// `text` with a character or a word changed. A line feed is inserted only if `may_break_lines`,
/// since some readers ignore one, and it is awkward in a list of texts.
pub(super) fn typo(text: &str, may_break_lines: bool, rng: &mut Chooser) -> String {
    let mut chars: Vec<char> = text.chars().collect();
    let foreign = match may_break_lines {
        true => rng.one_of(['\n', '\0', 'é']),
        false if rng.one_in(2) => rng.one_of(FOREIGN_CHARS),
        false => (b'!' + rng.below(94) as u8).into(),
    };
    let at = if rng.one_in(8) { chars.len() } else { rng.below(chars.len()) };
    let word = chars[at..].iter().take_while(|c| c.is_alphanumeric()).count();
    match (chars.get(at).copied(), rng.below(8)) {
        (None, _) | (_, 0) => chars.insert(at, foreign),
        (Some(c), 1) => chars.insert(at, c),
        (_, 2 | 3) => drop(chars.remove(at)),
        (_, 4) if word > 0 => drop(chars.drain(at..at + word)),
        (_, 5) if at + 1 < chars.len() => chars.swap(at, at + 1),
        (Some(c), 6) => {
            chars[at] =
                char::from_u32(u32::from(c) + 1).filter(char::is_ascii_graphic).unwrap_or(foreign)
        }
        _ => chars[at] = foreign,
    }
    chars.into_iter().collect()
}
