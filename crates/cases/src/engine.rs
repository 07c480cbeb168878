//! What a replay needs of an engine, and Maskwright's side of that.

use maskwright::{CompiledGrammar, ErrorKind, Matcher, TokenId, TokenMask};

use crate::case::Case;
use crate::settings::Settings;
use crate::tokenizer::Tokenizer;

/// Why an engine gives no answer.
#[derive(Debug)]
pub enum Stop {
    /// It says that nothing satisfies the grammar.
    Unsatisfiable(String),
    /// It cannot read or enforce the grammar, or passed a limit.
    Refused(String),
    /// It broke one of its own promises.
    Fault(String),
}

/// Something that turns grammars into token masks.
pub trait Engine {
    /// A grammar that is ready for requests.
    type Compiled;
    /// One request.
    type Matcher;

    /// Goes from the grammar's text to its first mask.
    fn compile(&mut self, case: &Case) -> Result<Self::Compiled, Stop>;

    /// Begins a request.
    fn start(&mut self, compiled: &Self::Compiled) -> Self::Matcher;

    /// Fills the mask, and accepts `token` if the mask has it.
    fn step(&mut self, matcher: &mut Self::Matcher, token: TokenId) -> Result<bool, Stop>;
}

/// This project's engine.
pub struct Maskwright<'a> {
    tokenizer: &'a Tokenizer,
    overrides: &'a Settings,
    mask: TokenMask,
    max_tokens: Option<usize>,
}

impl<'a> Maskwright<'a> {
    /// `overrides` go before each case's own options.
    pub fn new(tokenizer: &'a Tokenizer, overrides: &'a Settings) -> Self {
        let mask = TokenMask::new(tokenizer.vocabulary().size());
        Maskwright { tokenizer, overrides, mask, max_tokens: None }
    }

    /// Gives each request a budget. A grammar that does not fit in it is refused.
    pub fn max_tokens(self, max_tokens: Option<usize>) -> Self {
        Maskwright { max_tokens, ..self }
    }

    fn matcher(&self, compiled: &CompiledGrammar) -> maskwright::Result<Matcher> {
        match self.max_tokens {
            Some(tokens) => compiled.matcher().max_tokens(tokens),
            None => Ok(compiled.matcher()),
        }
    }

    /// Whether any token can come next.
    fn fill(&mut self, matcher: &mut Matcher) -> Result<bool, Stop> {
        match matcher.fill_mask(self.mask.words_mut()) {
            Ok(()) => Ok(true),
            Err(error)
                if error.kind() == ErrorKind::NoToken && !self.tokenizer.has_every_byte() =>
            {
                Ok(false)
            }
            Err(error) => Err(stop_after_compile(error)),
        }
    }
}

impl Engine for Maskwright<'_> {
    type Compiled = CompiledGrammar;
    type Matcher = Matcher;

    fn compile(&mut self, case: &Case) -> Result<CompiledGrammar, Stop> {
        let grammar = case.build(self.overrides);
        let compiled =
            grammar.and_then(|grammar| Ok(grammar.compile(self.tokenizer.vocabulary())?));
        let compiled =
            compiled.map_err(|error| match error.downcast_ref().map(maskwright::Error::kind) {
                Some(ErrorKind::Unsatisfiable) => Stop::Unsatisfiable(error.to_string()),
                _ => Stop::Refused(error.to_string()),
            })?;
        let matcher = self.matcher(&compiled).map_err(|error| Stop::Refused(error.to_string()));
        self.fill(&mut matcher?)?;
        Ok(compiled)
    }

    fn start(&mut self, compiled: &CompiledGrammar) -> Matcher {
        self.matcher(compiled).expect("the compile has checked the budget")
    }

    fn step(&mut self, matcher: &mut Matcher, token: TokenId) -> Result<bool, Stop> {
        let allowed = self.fill(matcher)? && self.mask.allows(token);
        match (allowed, matcher.accept_token(token).map_err(stop_after_compile)?) {
            (true, false) => {
                Err(Stop::Fault("the mask has it, but accept_token refuses it".into()))
            }
            (false, true) => {
                Err(Stop::Fault("the mask lacks it, but accept_token takes it".into()))
            }
            _ => Ok(allowed),
        }
    }
}

/// Once a grammar has compiled, only a limit may stop it.
fn stop_after_compile(error: maskwright::Error) -> Stop {
    match error.kind() {
        ErrorKind::Limit => Stop::Refused(error.to_string()),
        _ => Stop::Fault(error.to_string()),
    }
}
