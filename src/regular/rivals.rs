//! Finds a string of a language that is none of a given few.

use super::{Language, TextState};

const ALL_CHARS: (u32, u32) = (0, char::MAX as u32);

/// Extends `text`, which leads to `state`, until it is a string of the language that is no rival,
/// or no rival starts with it; returns the state there. `first` is the range that the next
/// character must be in, if there must be one.
///
/// `first_rival` gives the first rival that is not below a text. The search only ever follows
/// rivals, so their total length bounds its work.
pub(crate) fn escape_rivals<'a>(
    language: &Language,
    state: TextState,
    text: &mut String,
    first: Option<(u32, u32)>,
    first_rival: impl Fn(&[u8]) -> Option<&'a [u8]>,
) -> Option<TextState> {
    let is_clear = |text: &str, state: TextState, may_end: bool| {
        let rival = first_rival(text.as_bytes()).filter(|rival| rival.starts_with(text.as_bytes()));
        rival
            .is_none_or(|rival| may_end && rival.len() > text.len() && language.is_accepting(state))
    };
    if is_clear(text, state, first.is_none()) {
        return Some(state);
    }
    let mut path = smallvec::SmallVec::<[_; 8]>::new();
    path.push((state, first.unwrap_or(ALL_CHARS)));
    while let Some((state, untried)) = path.last_mut() {
        let next =
            (untried.0 <= untried.1).then(|| language.next_char(*state, untried.0, untried.1));
        let Some(c) = next.flatten() else {
            path.pop();
            text.pop();
            continue;
        };
        untried.0 = u32::from(c) + 1;
        let state = language.step(*state, c)?;
        text.push(c);
        if is_clear(text, state, true) {
            return Some(state);
        }
        path.push((state, ALL_CHARS));
    }
    None
}

/// Some string of `language` that is not among the sorted `excluded`.
pub(crate) fn first_outside(language: &Language, excluded: &[&str]) -> Option<String> {
    let first_rival = |text: &[u8]| {
        let index = excluded.partition_point(|rival| rival.as_bytes() < text);
        excluded.get(index).map(|rival| rival.as_bytes())
    };
    let mut text = String::new();
    let state = escape_rivals(language, language.start()?, &mut text, None, first_rival)?;
    language.shortest_completion(state, &mut text);
    Some(text)
}
