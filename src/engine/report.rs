//! The part of the seam through which a schema's recogniser tells a parser what it has read.
//!
//! A matcher never calls it, so its steps do nothing for it.

use std::ops::Range;

use dyn_clone::DynClone;

use crate::vocab::TokenId;

/// A stretch of a value's text.
#[derive(Clone, Copy)]
pub(crate) enum Input<'a> {
    /// Some bytes of one token, and whether it ends with them.
    Token {
        text: &'a [u8],
        is_last: bool,
    },
    /// Bytes that came without tokens.
    Text(&'a [u8]),
    Control(TokenId),
    /// The value's text ends here.
    End,
}

/// Takes the parts of a value in the order of its text. Offsets count the bytes of the whole output.
pub(crate) trait ValueSink {
    /// The key of the next value. An empty key may be left out.
    fn key(&mut self, key: &str);

    fn begin_container(&mut self, is_object: bool, start: usize);

    fn begin_string(&mut self, start: usize);

    /// More of the open string, decoded.
    fn chars(&mut self, text: &str, bytes: Range<usize>);

    /// Ends the innermost container or string.
    fn end(&mut self, end: usize);

    /// A whole number, `true`, `false` or `null`, in JSON's spelling.
    fn word(&mut self, json: &str, bytes: Range<usize>);
}

/// Reports one value.
pub(crate) trait Reporter: Clone + Send + Sync + 'static {
    /// The recogniser's state, and how much has been reported. It is saved by copying, as a state is.
    type Watch: Copy + Send + Sync;

    /// Begins a value at byte `offset` of the output.
    fn watch(&mut self, offset: usize, out: &mut dyn ValueSink) -> Self::Watch;

    /// Reads `input`, and reports all that is then certain. `None` means that it is refused.
    fn report(
        &mut self,
        from: Self::Watch,
        input: Input,
        out: &mut dyn ValueSink,
    ) -> Option<Self::Watch>;
}

/// A reporter of any kind.
pub(crate) trait AnyReporter: DynClone + Send + Sync {
    fn report(&mut self, input: Input, out: &mut dyn ValueSink) -> Option<()>;

    /// Returns a position to come back to.
    fn save(&mut self) -> usize;

    /// Goes back to a position, and forgets the later ones.
    fn restore(&mut self, position: usize);
}

dyn_clone::clone_trait_object!(AnyReporter);

/// A reporter with its watch, and the watches that have been saved.
#[derive(Clone)]
pub(crate) struct Reports<R: Reporter> {
    reporter: R,
    watch: R::Watch,
    saved: Vec<R::Watch>,
}

impl<R: Reporter> Reports<R> {
    pub fn new(mut reporter: R, offset: usize, out: &mut dyn ValueSink) -> Box<Self> {
        let watch = reporter.watch(offset, out);
        Box::new(Reports { reporter, watch, saved: Vec::new() })
    }
}

impl<R: Reporter> AnyReporter for Reports<R> {
    fn report(&mut self, input: Input, out: &mut dyn ValueSink) -> Option<()> {
        self.watch = self.reporter.report(self.watch, input, out)?;
        Some(())
    }

    fn save(&mut self) -> usize {
        self.saved.push(self.watch);
        self.saved.len() - 1
    }

    fn restore(&mut self, position: usize) {
        self.saved.truncate(position + 1);
        self.watch = self.saved[position];
    }
}
