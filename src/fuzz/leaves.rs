//! What a name, a string or a number holds, apart from how it is spelled.

/// The spelling of one leaf.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Spelling {
    JsonString,
    /// Between two of this quote, with escapes left as they are.
    Quoted(u8),
    Number,
    Bare,
}

impl Spelling {
    pub fn of(leaf: &[u8], is_json: bool) -> Self {
        match leaf {
            [b'"', ..] if is_json => Spelling::JsonString,
            &[quote @ (b'"' | b'\'' | b'`'), .., last] if last == quote => Spelling::Quoted(quote),
            [b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..] => Spelling::Number,
            _ => Spelling::Bare,
        }
    }

    /// What a program sees once it has read `leaf`.
    pub fn content(self, leaf: &[u8]) -> Vec<u8> {
        match self {
            Spelling::JsonString => {
                serde_json::from_slice::<String>(leaf).unwrap_or_default().into()
            }
            Spelling::Quoted(_) => leaf[1..leaf.len() - 1].into(),
            Spelling::Number | Spelling::Bare => leaf.into(),
        }
    }

    /// A leaf with this content. Bytes that are not UTF-8 are read as Latin-1.
    pub fn spell(self, content: &[u8]) -> Vec<u8> {
        let mut text = String::with_capacity(content.len() + 2);
        for chunk in content.utf8_chunks() {
            text.push_str(chunk.valid());
            text.extend(chunk.invalid().iter().map(|&byte| char::from(byte)));
        }
        match self {
            Spelling::JsonString => serde_json::to_vec(&text).unwrap_or_default(),
            Spelling::Quoted(quote) => [&[quote], text.as_bytes(), &[quote]].concat(),
            Spelling::Number | Spelling::Bare => text.into(),
        }
    }
}

/// How a program holds a number in memory, which is where it compares one.
#[derive(Clone, Copy)]
pub(super) enum Binary {
    Unsigned,
    Signed,
    Float,
}

impl Binary {
    pub fn read(number: &[u8]) -> Option<(Self, [u8; 8])> {
        let text = str::from_utf8(number).ok()?;
        let unsigned = text.parse::<u64>().map(|it| (Binary::Unsigned, it.to_le_bytes()));
        let signed = || text.parse::<i64>().map(|it| (Binary::Signed, it.to_le_bytes())).ok();
        let float = || text.parse::<f64>().map(|it| (Binary::Float, it.to_le_bytes())).ok();
        unsigned.ok().or_else(signed).or_else(float)
    }

    pub fn spell(self, bytes: [u8; 8]) -> Vec<u8> {
        let text = match self {
            Binary::Unsigned => u64::from_le_bytes(bytes).to_string(),
            Binary::Signed => i64::from_le_bytes(bytes).to_string(),
            Binary::Float => format!("{:?}", f64::from_le_bytes(bytes)),
        };
        text.into()
    }
}
