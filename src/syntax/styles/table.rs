//! Each style as data.

use crate::support::ByteSet;

/// How a value is written once its opener has been.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Content {
    /// A string, without quotes or escapes.
    Raw,
    /// JSON that begins with one of these bytes. A `T` or an `F` begins Python's `True` or `False`.
    Json(ByteSet),
    /// An object's members, as elements.
    Members,
    /// An array's items, as elements.
    Items,
}

/// How one style spells a value.
///
/// A member is `key_open`, the key, `key_close`, one of the `openers` with its content, and then
/// `stop` and `after_stop`. The top-level object is its members alone.
pub(crate) struct Markup {
    /// As structural tags call it.
    pub name: &'static str,
    pub(crate) key_open: &'static str,
    pub(crate) key_close: &'static str,
    /// The characters, besides control characters, that only a declared key may hold.
    pub(crate) not_in_keys: &'static str,
    /// The characters that a declared key writes as entities. Each is also in `not_in_keys`.
    pub(crate) entities: &'static [(u8, &'static str)],
    pub(crate) item_open: &'static str,
    /// Where several are spelled alike and a text fits more than one, the first counts.
    pub(crate) openers: &'static [(&'static str, Content)],
    pub(crate) has_gap_before_opener: bool,
    /// Whether whitespace may surround an element's JSON, or fill an empty list.
    pub(crate) pads_content: bool,
    /// What ends a raw string, and so what no string can hold.
    pub stop: &'static str,
    pub(crate) after_stop: &'static str,
    /// Whether an element ends with its name and `key_close` again.
    pub(crate) repeats_name: bool,
    /// Whether one line feed on each side of a raw string is no part of it.
    pub(crate) trims_newline: bool,
    /// There are no elements: it is JSON with bare keys, and with raw strings between two `stop`s.
    pub is_braced: bool,
}

impl Markup {
    /// Its place in [`MARKUPS`].
    pub(crate) fn index(&self) -> usize {
        MARKUPS.iter().take_while(|other| other.name != self.name).count()
    }

    /// Whether `text` stands in one of its markers.
    pub(crate) fn has_in_marker(&self, text: &str) -> bool {
        let markers = [self.key_open, self.key_close, self.item_open, self.stop, self.after_stop];
        markers.into_iter().chain(self.openers.iter().map(|it| it.0)).any(|it| it.contains(text))
    }

    /// How a key writes `byte`, if not as itself.
    pub(crate) fn entity(&self, byte: u8) -> Option<&'static str> {
        self.entities.iter().find(|entity| entity.0 == byte).map(|entity| entity.1)
    }
}

/// The first bytes of the JSON values that are not strings.
pub(crate) const NOT_STRING_BYTES: ByteSet = ByteSet::of(b"[{-0123456789tfn");
const NOT_STRING: Content = Content::Json(NOT_STRING_BYTES);
const NOT_STRING_OR_PYTHON: Content = Content::Json(ByteSet::of(b"[{-0123456789tfnTF"));
const SCALAR: Content = Content::Json(ByteSet::of(b"-0123456789tfn"));
const NUMBER: Content = Content::Json(ByteSet::of(b"-0123456789"));

const XML_ENTITIES: [(u8, &str); 4] =
    [(b'&', "&amp;"), (b'"', "&quot;"), (b'<', "&lt;"), (b'>', "&gt;")];

const PLAIN: Markup = Markup {
    name: "",
    key_open: "",
    key_close: "\">",
    not_in_keys: "<>\"",
    entities: &[],
    item_open: "",
    openers: &[("", NOT_STRING), ("", Content::Raw)],
    has_gap_before_opener: false,
    pads_content: true,
    stop: "</parameter>",
    after_stop: "",
    repeats_name: false,
    trims_newline: false,
    is_braced: false,
};

const DEEPSEEK: Markup = Markup {
    name: "deepseek_xml",
    key_open: "<｜DSML｜parameter name=\"",
    key_close: "\" string=\"",
    openers: &[("true\">", Content::Raw), ("false\">", NOT_STRING)],
    stop: "</｜DSML｜parameter>",
    ..PLAIN
};

pub(crate) static MARKUPS: [Markup; 10] = [
    Markup {
        name: "qwen_xml",
        key_open: "<parameter=",
        key_close: ">",
        // The chat template prints a Boolean argument as Python does.
        openers: &[("", NOT_STRING_OR_PYTHON), ("", Content::Raw)],
        trims_newline: true,
        ..PLAIN
    },
    Markup { name: "minimax_xml", key_open: "<parameter name=\"", trims_newline: true, ..PLAIN },
    // MiniMax-M2's own template and vLLM's parser keep the line feeds that XGrammar's style drops.
    Markup { name: "minimax_m2_xml", key_open: "<parameter name=\"", ..PLAIN },
    Markup {
        name: "minimax_m3_xml",
        key_open: "]<]minimax[>[<",
        key_close: ">",
        not_in_keys: "<>\"/",
        item_open: "]<]minimax[>[<item>",
        openers: &[("", SCALAR), ("", Content::Items), ("", Content::Members), ("", Content::Raw)],
        pads_content: false,
        stop: "]<]minimax[>[",
        after_stop: "</",
        repeats_name: true,
        ..PLAIN
    },
    DEEPSEEK,
    Markup {
        name: "deepseek_v4_1_xml",
        key_open: "<｜DSML｜ parameter name=\"",
        stop: "</｜DSML｜ parameter>",
        ..DEEPSEEK
    },
    Markup {
        name: "glm_xml",
        key_open: "<arg_key>",
        key_close: "</arg_key>",
        openers: &[("<arg_value>", NOT_STRING), ("<arg_value>", Content::Raw)],
        has_gap_before_opener: true,
        stop: "</arg_value>",
        ..PLAIN
    },
    Markup {
        name: "cohere_xml",
        key_open: "<cofl:value name=\"",
        key_close: "\" type=\"",
        not_in_keys: "<>\"&",
        entities: &XML_ENTITIES,
        item_open: "<cofl:value type=\"",
        openers: &[
            ("raw\">", Content::Raw),
            ("json\">", SCALAR),
            ("dict\">", Content::Members),
            ("list\">", Content::Items),
        ],
        stop: "</cofl:value>",
        ..PLAIN
    },
    Markup {
        name: "kimi_k3_xml",
        key_open: "<|open|>argument key=\"",
        key_close: "\" type=\"",
        not_in_keys: "<>\"&",
        entities: &[XML_ENTITIES[0], XML_ENTITIES[1]],
        openers: &[
            ("string\"<|sep|>", Content::Raw),
            ("number\"<|sep|>", NUMBER),
            ("boolean\"<|sep|>", Content::Json(ByteSet::of(b"tf"))),
            ("null\"<|sep|>", Content::Json(ByteSet::of(b"n"))),
            ("object\"<|sep|>", Content::Json(ByteSet::of(b"{"))),
            ("array\"<|sep|>", Content::Json(ByteSet::of(b"["))),
        ],
        stop: "<|close|>argument<|sep|>",
        ..PLAIN
    },
    Markup {
        name: "gemma",
        key_close: ":",
        not_in_keys: "<>\" :,[]{}",
        openers: &[],
        stop: "<|\"|>",
        is_braced: true,
        ..PLAIN
    },
];
