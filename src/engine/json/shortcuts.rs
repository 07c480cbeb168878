//! The JSON recogniser's side of a budget's shortcuts.

use super::JsonMachine;
use super::spelling::{Cursor, JsonReader, WORD_BYTES};
use crate::automata::regular::{Fed, Partial};
use crate::engine::completion::Completion;
use crate::engine::shortcuts::{
    JsonPlace, Letters, LexemeBound, Shortcuts, TextScreen, Unbanned, Within,
};
use crate::support::stack::deeper;
use crate::support::{ByteSet, work};
use crate::vocab::{NodeId, TokenId, Trie};

/// The work of one step along a known string.
const KNOWN_WORK: usize = 2;

impl Shortcuts for JsonMachine {
    fn place(&mut self, at: Cursor) -> Option<JsonPlace> {
        let mut reader = self.reader();
        let ignores_whitespace = reader.layout.gaps.iter().all(|gap| gap.is_empty());
        let mut values = reader.values(&at);
        let (within, telling_bytes) = match at.in_string() {
            false => (Within::Structure, ByteSet::EMPTY),
            true if at.partial.is_none() => (Within::String, values.telling_bytes()),
            true => (Within::Character, ByteSet::ALL),
        };
        let is_remembered = at.in_string() && values.is_remembered();
        Some(JsonPlace { within, ignores_whitespace, telling_bytes, is_remembered })
    }

    fn lexeme_bound(&mut self, at: Cursor, most_bytes: usize) -> Option<LexemeBound> {
        let JsonMachine { shared, store, .. } = self;
        let (mut reader, mut bound) = (shared.reader(store), LexemeBound::default());
        let is_remembered = reader.values(&at).is_remembered();
        let anchors = reader.values(&at).anchors();
        let heads =
            anchors.iter().map(|&it| reader.values(&at).lexeme_bound(it, &mut bound.letters));
        let heads = heads.collect::<Option<Vec<_>>>()?;
        let from = if reader.values(&at).may_repeat_item() { reader.made_new(&at)? } else { at };
        let anchors = reader.values(&from).anchors();
        (anchors.len() == heads.len()).then_some(())?;
        for (anchor, bytes) in anchors.into_iter().zip(heads) {
            let alone = Cursor { position: reader.values(&from).with_only(anchor), ..from };
            let mut rest = Completion::new(most_bytes);
            reader.complete(&shared.endings, &alone, &mut rest).filter(|()| rest.is_certain)?;
            let length = lexeme_length(&at, &rest.text);
            // The lexeme itself may be all that was compared with earlier ones.
            if rest.is_particular && is_remembered {
                let closed =
                    reader.read(&alone, rest.text.get(..=length).filter(|_| at.in_string())?)?;
                let mut after = Completion::new(most_bytes);
                reader
                    .complete(&shared.endings, &closed, &mut after)
                    .filter(|()| !after.is_particular)?;
            }
            bound.endings.push((bytes, rest.text.split_off(length)));
        }
        bound.endings.first()?;
        if at.in_string() && !reader.values(&at).covers_known_strings() {
            reader.known_tokens(
                shared.vocabulary.trie(),
                Trie::ROOT,
                &at,
                &mut bound.exceptions,
            )?;
        }
        Some(bound)
    }

    fn string_letters(&mut self, at: Cursor) -> Option<Letters> {
        let (mut reader, mut letters) = (self.reader(), Letters::default());
        let mut values = reader.values(&at);
        let &[thread] = values.threads() else { return None };
        (at.in_string() && !values.begins_known_string()).then_some(())?;
        values.lexeme_bound(thread, &mut letters).map(|_| letters)
    }

    fn is_bound_clear(&mut self, at: Cursor, screen: &dyn TextScreen) -> bool {
        let JsonMachine { shared, store, screened, .. } = self;
        shared.reader(store).values(&at).is_bound_clear(&shared.endings, screen, screened)
    }

    fn without_bans(&mut self, _: Cursor) -> Option<Unbanned> {
        None
    }
}

/// How much of `completion` goes on with the lexeme at `at`.
fn lexeme_length(at: &Cursor, completion: &[u8]) -> usize {
    let mut partial = at.partial;
    let ends_lexeme = |&byte: &u8| {
        if !at.in_string() {
            return !WORD_BYTES.contains(byte);
        }
        let fed = partial.feed_json(byte);
        partial = if let Fed::Pending(next) = fed { next } else { Partial::NONE };
        fed == Fed::Close
    };
    completion.iter().position(ends_lexeme).unwrap_or(completion.len())
}

impl JsonReader<'_> {
    /// The place after one more character, with which the string begins no known one.
    fn made_new(&mut self, at: &Cursor) -> Option<Cursor> {
        let mut values =
            Some(self.values(at)).filter(|_| at.in_string() && at.partial.is_none())?;
        let bytes = values.next_text_bytes().without(values.next_known_bytes(true));
        let byte = bytes.iter().find(u8::is_ascii_alphanumeric)?;
        self.step(at, byte).filter(|next| !self.values(next).begins_known_string())
    }

    /// Lists the tokens below `node` with which the string may still become a known one.
    fn known_tokens(
        &mut self,
        trie: &Trie,
        node: NodeId,
        at: &Cursor,
        tokens: &mut Vec<TokenId>,
    ) -> Option<()> {
        let mut values = self.values(at);
        if !values.begins_known_string() {
            return Some(());
        }
        let mut bytes = values.next_known_bytes(true);
        tokens.extend(trie.tokens(trie.own(node)));
        // An escape can stand for any character.
        bytes.insert(b'\\');
        for child in trie.children(node) {
            let byte = trie.label(child);
            if !at.partial.is_none() || bytes.contains(byte) {
                work::spend(KNOWN_WORK).ok()?;
                if let Some(next) = self.step(at, byte).filter(Cursor::in_string) {
                    deeper(|| self.known_tokens(trie, child, &next, tokens))?;
                }
            }
        }
        Some(())
    }
}
