//! llguidance, with its default slices and limits.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use llguidance::api::TopLevelGrammar;
use llguidance::toktrie::{TokEnv, TokRxInfo, TokTrie, TokenizerEnv};
use llguidance::{Matcher, ParserFactory};
use maskwright::TokenId;
use maskwright_cases::{Case, Engine, Kind, Stop, Tokenizer};

pub struct Llguidance {
    factory: ParserFactory,
    /// Lark for the cases whose own kind it does not read, by their ids.
    pub translations: HashMap<String, String>,
}

impl Llguidance {
    /// Builds its trie and slices.
    pub fn new(tokenizer: Arc<Tokenizer>) -> Result<Self> {
        let vocabulary = tokenizer.vocabulary();
        let size = vocabulary.size() as TokenId;
        let special =
            |id| [&[TokTrie::SPECIAL_TOKEN_MARKER], format!("<[{id}]>").as_bytes()].concat();
        let words = (0..size).map(|id| vocabulary.text(id).map_or_else(|| special(id), Vec::from));
        let info = TokRxInfo::new(size, vocabulary.eos_ids()[0]);
        let trie = TokTrie::from(&info, &words.collect::<Vec<_>>());
        let tokens: TokEnv = Arc::new(Tokens { trie, tokenizer });
        let mut factory = ParserFactory::new_simple(&tokens)?;
        factory.quiet();
        Ok(Llguidance { factory, translations: HashMap::new() })
    }

    /// Compiles a grammar, and stops short of its first mask.
    pub fn matcher(&self, case: &Case) -> Result<Matcher, Stop> {
        let grammar = match case.kind {
            Kind::JsonSchema => TopLevelGrammar::from_json_schema(
                serde_json::from_str(&case.grammar).map_err(refused)?,
            ),
            Kind::Regex => TopLevelGrammar::from_regex(&case.grammar),
            Kind::Lark => TopLevelGrammar::from_lark(case.grammar.clone()),
            _ => match self.translations.get(&case.id) {
                Some(lark) => TopLevelGrammar::from_lark(lark.clone()),
                None => return Err(refused("llguidance does not read this kind of grammar")),
            },
        };
        Ok(Matcher::new(self.factory.create_parser(grammar)))
    }
}

impl Engine for Llguidance {
    type Compiled = Matcher;
    type Matcher = Matcher;

    fn compile(&mut self, case: &Case) -> Result<Matcher, Stop> {
        let mut matcher = self.matcher(case)?;
        matcher.compute_mask_or_eos().map_err(refused)?;
        Ok(matcher)
    }

    /// A shallow clone shares the lexer's states between requests, as ours share their masks.
    fn start(&mut self, compiled: &Matcher) -> Matcher {
        compiled.clone()
    }

    fn step(&mut self, matcher: &mut Matcher, token: TokenId) -> Result<bool, Stop> {
        let allowed = matcher.compute_mask_or_eos().map_err(refused)?.is_allowed(token);
        // A matcher that has stopped allows end-of-sequence, but takes no token.
        if allowed && !matcher.is_stopped() {
            matcher.consume_token(token).map_err(refused)?;
        }
        Ok(allowed)
    }
}

fn refused(cause: impl ToString) -> Stop {
    Stop::Refused(cause.to_string())
}

/// With a real encoder, llguidance can skip its trie walk where the grammar forces the text.
struct Tokens {
    trie: TokTrie,
    tokenizer: Arc<Tokenizer>,
}

impl TokenizerEnv for Tokens {
    fn tok_trie(&self) -> &TokTrie {
        &self.trie
    }

    fn tokenize_bytes(&self, bytes: &[u8]) -> Vec<TokenId> {
        let encode = |text: &str| self.tokenizer.encode(text).unwrap_or_default();
        self.trie.tokenize_with_greedy_fallback(bytes, encode)
    }
}
