//! What a caller can choose about an extraction from documents.

/// Options for [`Extractor::extract_from`](crate::Extractor::extract_from).
#[derive(Clone, Debug)]
#[must_use]
pub struct ExtractOptions {
    pub(super) instruction: Option<String>,
    pub(super) examples: Vec<(String, String)>,
    pub(super) grounded: bool,
    pub(super) min_confidence: f64,
    pub(super) reasoning_tokens: usize,
    pub(super) retries: usize,
}

impl Default for ExtractOptions {
    fn default() -> Self {
        ExtractOptions {
            instruction: None,
            examples: Vec::new(),
            grounded: false,
            min_confidence: 0.03,
            reasoning_tokens: 0,
            retries: 2,
        }
    }
}

impl ExtractOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// A question or a hint, which follows each document. Default: none.
    pub fn instruction(mut self, text: impl Into<String>) -> Self {
        self.instruction = Some(text.into());
        self
    }

    /// Adds a document and its right answer, which must satisfy the schema.
    pub fn example(mut self, document: impl Into<String>, json: impl Into<String>) -> Self {
        self.examples.push((document.into(), json.into()));
        self
    }

    /// Holds each string that has no `format`, `enum` or `const` to whole words of its document. A
    /// subschema's `"x-grounded"` overrules this. Default: off.
    pub fn grounded(mut self, grounded: bool) -> Self {
        self.grounded = grounded;
        self
    }

    /// Leaves out an optional value whose [confidence](crate::Field::confidence) is lower. With 0,
    /// only the model's own `null` leaves one out. Default: 0.03.
    pub fn min_confidence(mut self, least: f64) -> Self {
        self.min_confidence = least;
        self
    }

    /// Lets the model first write up to this many tokens of free text. Default: 0.
    pub fn reasoning_tokens(mut self, tokens: usize) -> Self {
        self.reasoning_tokens = tokens;
        self
    }

    /// How often the model is asked again, with the message, if the type refuses its value. Default: 2.
    pub fn retries(mut self, retries: usize) -> Self {
        self.retries = retries;
        self
    }
}
