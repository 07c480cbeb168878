//! Maskwright's side of `compare.py`: for each line of input, judges the peer's walks and makes its own.

use std::error::Error;
use std::io::stdin;

use maskwright::{CompiledGrammar, Grammar, Token, TokenId, Vocabulary};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

const LONGEST_WALK: usize = 120;

#[derive(serde::Deserialize)]
struct Request {
    tag: Value,
    /// Token 0 is end-of-sequence.
    tokens: Vec<String>,
    walks: Vec<Vec<TokenId>>,
}

/// Most draws are among the longer tokens, which hold the markers.
fn walk(compiled: &CompiledGrammar, random: &mut StdRng) -> maskwright::Result<Vec<TokenId>> {
    let (mut matcher, mut path) = (compiled.matcher(), Vec::new());
    while path.len() < LONGEST_WALK && !matcher.is_finished() {
        let allowed: Vec<_> = matcher.mask()?.allowed().collect();
        let is_long =
            |token: &&TokenId| matcher.vocabulary().text(**token).is_none_or(|text| text.len() > 1);
        let long: Vec<_> = allowed.iter().filter(is_long).copied().collect();
        let token =
            long.choose(random).filter(|_| random.random_bool(0.7)).or(allowed.choose(random));
        let token = *token.expect("a mask is never empty");
        assert!(matcher.accept_token(token)?);
        path.push(token);
    }
    Ok(path)
}

fn answer(request: Request, random: &mut StdRng) -> maskwright::Result<Value> {
    let tokens = request.tokens.into_iter().map(|text| Token::Text(text.into()));
    let grammar = Grammar::from_structural_tag(&request.tag.to_string())?;
    let compiled = grammar.compile(&Vocabulary::new(tokens, &[0])?)?;
    let (mut taken, mut walks) = (Vec::new(), Vec::new());
    for path in &request.walks {
        let mut matcher = compiled.matcher();
        for &token in path {
            if !(matcher.mask()?.allows(token) && matcher.accept_token(token)?) {
                break;
            }
        }
        taken.push(matcher.accepted_tokens());
        walks.push(walk(&compiled, random)?);
    }
    Ok(json!({"taken": taken, "walks": walks}))
}

fn main() -> Result<(), Box<dyn Error>> {
    let random = &mut StdRng::seed_from_u64(0);
    for line in stdin().lines() {
        let answer = answer(serde_json::from_str(&line?)?, random);
        println!("{}", answer.unwrap_or_else(|error| json!({"error": error.to_string()})));
    }
    Ok(())
}
