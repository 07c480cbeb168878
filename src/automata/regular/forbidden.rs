//! Finds a string of a language that is not in a given list, such as a key that an object does not
//! have yet.
//!
//! The strings to avoid are called *forbidden strings*. A depth-first search tries characters in
//! ascending order, and stops as soon as its text is a prefix of no forbidden string, since any
//! completion will then do. For `[a-z]+` with the forbidden strings `a` and `aa`, it tries `a`,
//! `aa` and `aaa`.

use super::{Language, TextState};

const ALL_CHARS: (u32, u32) = (0, char::MAX as u32);

/// Extends `text`, which leads to `state`, until either no forbidden string starts with it, or it
/// is a string of the language and not a forbidden string. Returns the state there. If `first` is
/// given, at least one character is added, and the first lies in that range.
///
/// `first_forbidden` gives the least forbidden string that does not sort before a text. The search
/// goes deeper only along forbidden strings, so their total length bounds its work.
pub(crate) fn avoid_forbidden<'a>(
    language: &Language,
    state: TextState,
    text: &mut String,
    first: Option<(u32, u32)>,
    first_forbidden: impl Fn(&[u8]) -> Option<&'a [u8]>,
) -> Option<TextState> {
    let is_clear = |text: &str, state: TextState, may_end: bool| {
        let taken =
            first_forbidden(text.as_bytes()).filter(|taken| taken.starts_with(text.as_bytes()));
        taken
            .is_none_or(|taken| may_end && taken.len() > text.len() && language.is_accepting(state))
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
    let first_forbidden = |text: &[u8]| {
        let index = excluded.partition_point(|taken| taken.as_bytes() < text);
        excluded.get(index).map(|taken| taken.as_bytes())
    };
    let mut text = String::new();
    let state = avoid_forbidden(language, language.start()?, &mut text, None, first_forbidden)?;
    language.shortest_completion(state, &mut text);
    Some(text)
}
