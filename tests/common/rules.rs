//! Generated context-free grammars, and their whole masks against a naive recogniser.

use maskwright::{ErrorKind, Grammar, GrammarOptions, Limits, Result, Token, TokenId, Vocabulary};
use rand::seq::IndexedRandom;
use rand::{Rng, RngExt};

const CHARS: [char; 5] = ['a', 'b', '(', ' ', 'é'];

enum Tree {
    Text(String),
    /// One of these characters, or one of all the others.
    Class(Vec<char>, bool),
    Rule(usize),
    Sequence(Vec<Tree>),
    Choice(Vec<Tree>),
    Repeat(Box<Tree>, u32, Option<u32>),
}

fn chars(random: &mut impl Rng, least: usize) -> Vec<char> {
    (0..random.random_range(least..3)).map(|_| *CHARS.choose(random).unwrap()).collect()
}

fn tree<R: Rng>(random: &mut R, rules: usize, depth: u32) -> Tree {
    let several = |random: &mut R| {
        (0..random.random_range(2..4)).map(|_| tree(random, rules, depth - 1)).collect()
    };
    match random.random_range(if depth == 0 { 0..6 } else { 3..14 }) {
        0 | 1 | 3 => Tree::Text(chars(random, 0).into_iter().collect()),
        2 => Tree::Class(chars(random, 1), random.random_bool(0.4)),
        4 | 5 => Tree::Rule(random.random_range(0..rules)),
        6..9 => Tree::Sequence(several(random)),
        9..12 => Tree::Choice(several(random)),
        _ => {
            let counts = [(0, None), (1, None), (0, Some(1)), (2, None), (1, Some(3))];
            let rare = [(0, Some(17)), (2, Some(18)), (17, None), (18, Some(19))];
            let choices = if random.random_bool(0.15) { &rare[..] } else { &counts };
            let &(min, max) = choices.choose(random).unwrap();
            Tree::Repeat(Box::new(tree(random, rules, depth - 1)), min, max)
        }
    }
}

impl Tree {
    /// The two syntaxes differ only in how they write a class.
    fn text(&self, is_lark: bool) -> String {
        let all = |trees: &[Tree], between| {
            let parts: Vec<_> = trees.iter().map(|tree| tree.text(is_lark)).collect();
            format!("({})", parts.join(between))
        };
        match self {
            Tree::Text(text) => format!("\"{text}\""),
            Tree::Class(chars, is_negated) => {
                let (edge, sign) = (["", "/"][is_lark as usize], ["", "^"][*is_negated as usize]);
                format!("{edge}[{sign}{}]{edge}", String::from_iter(chars))
            }
            Tree::Rule(index) => format!("r{index}"),
            Tree::Sequence(parts) => all(parts, " "),
            Tree::Choice(branches) => all(branches, " | "),
            Tree::Repeat(body, min, max) => {
                let max = max.map_or(String::new(), |max| max.to_string());
                format!("({}){{{min},{max}}}", body.text(is_lark))
            }
        }
    }
}

/// The rules of a grammar, of which the first is the root.
pub struct Rules(Vec<Tree>);

impl Rules {
    pub fn random(random: &mut impl Rng) -> Self {
        let count = random.random_range(1..5);
        Rules((0..count).map(|_| tree(random, count, 3)).collect())
    }

    /// In Lark or in GBNF.
    pub fn text(&self, is_lark: bool) -> String {
        let (root, sign) = if is_lark { ("start", ":") } else { ("root", " ::=") };
        let line = |(index, body): (_, &Tree)| format!("r{index}{sign} {}\n", body.text(is_lark));
        format!("{root}{sign} r0\n{}", String::from_iter(self.0.iter().enumerate().map(line)))
    }
}

/// Sets of offsets into a text are bits. The offset after its end stands for all longer texts.
struct Naive<'a> {
    text: &'a [u8],
    /// Where each rule is known to end, for each offset at which it begins.
    ends: Vec<Vec<u64>>,
}

impl Naive<'_> {
    /// Whether `text` is valid, and whether it begins a valid text.
    fn judge(rules: &[Tree], text: &[u8]) -> (bool, bool) {
        let mut naive = Naive { text, ends: vec![vec![0; text.len() + 2]; rules.len()] };
        loop {
            let known = naive.ends.clone();
            for start in (0..text.len() + 2).rev() {
                for (rule, body) in rules.iter().enumerate() {
                    naive.ends[rule][start] = naive.after(body, 1 << start);
                }
            }
            if known == naive.ends {
                let ends = known[0][0] >> text.len();
                return (ends & 1 != 0, ends != 0);
            }
        }
    }

    fn after(&self, tree: &Tree, starts: u64) -> u64 {
        let each = |ends: &dyn Fn(usize) -> u64| {
            let offsets = starts.trailing_zeros() as usize..64 - starts.leading_zeros() as usize;
            offsets.filter(|at| starts >> at & 1 != 0).fold(0, |all, at| all | ends(at))
        };
        let word = |at: usize, word: &[u8]| match self.text.get(at..) {
            Some(rest) if rest.starts_with(word) => 1 << (at + word.len()),
            Some(rest) if !word.starts_with(rest) => 0,
            _ => 1 << (self.text.len() + 1),
        };
        match tree {
            Tree::Text(text) => each(&|at| word(at, text.as_bytes())),
            Tree::Class(chars, is_negated) => {
                // The last character begins with the same byte as é, and no token holds it.
                let members =
                    CHARS.iter().chain(&['è']).filter(|c| chars.contains(c) != *is_negated);
                let spell = |c: &char| each(&|at| word(at, c.encode_utf8(&mut [0; 4]).as_bytes()));
                members.fold(0, |all, c| all | spell(c))
            }
            Tree::Rule(rule) => each(&|at| self.ends[*rule][at]),
            Tree::Sequence(parts) => parts.iter().fold(starts, |at, part| self.after(part, at)),
            Tree::Choice(branches) => branches.iter().fold(0, |all, b| all | self.after(b, starts)),
            Tree::Repeat(body, min, max) => {
                let mut all = (0..*min).fold(starts, |at, _| self.after(body, at));
                let mut new = all;
                for _ in *min..max.unwrap_or(64) {
                    new = if new == 0 { break } else { self.after(body, new) & !all };
                    all |= new;
                }
                all
            }
        }
    }
}

/// Every byte of the characters, and pieces of random texts. The last id is end-of-sequence.
fn vocabulary(random: &mut impl Rng) -> Vocabulary {
    let mut texts: Vec<_> = String::from_iter(CHARS).bytes().map(|byte| vec![byte]).collect();
    texts.extend(CHARS[..2].iter().map(|c| c.to_string().repeat(6).into_bytes()));
    while texts.len() < 48 {
        let text: String = (0..6).map(|_| CHARS.choose(random).unwrap()).collect();
        texts.push(text.as_bytes()[1..random.random_range(3..6)].to_vec());
    }
    // Unused ids make the mask long enough for short lists of its words to be kept as lists.
    let unused = std::iter::repeat_n(Token::Unused, random.random_range(0..2) * 600);
    let tokens = texts.into_iter().map(Token::Text).chain([Token::Control("<eos>".into())]);
    Vocabulary::new(tokens.chain(unused), &[48]).unwrap()
}

/// Returns the number of masks that were compared. The error is one of `limits`.
pub fn compare(rules: &Rules, mut limits: Limits, random: &mut impl Rng) -> Result<usize> {
    let is_lark = random.random_ratio(1, 4);
    let (source, Rules(rules)) = (rules.text(is_lark), rules);
    limits.cache_bytes = if random.random_ratio(1, 5) { 2000 } else { limits.cache_bytes };
    let read = if is_lark { Grammar::from_lark_with } else { Grammar::from_gbnf_with };
    let grammar = match read(&source, &GrammarOptions::new().limits(limits)) {
        Ok(grammar) => grammar,
        Err(error) if error.kind() == ErrorKind::Limit => return Err(error),
        Err(error) => {
            assert_eq!(error.kind(), ErrorKind::Unsatisfiable, "{source}{error}");
            assert!(!Naive::judge(rules, b"").1, "{source}is satisfiable");
            return Ok(0);
        }
    };
    let vocabulary = vocabulary(random);
    let compiled = grammar.compile(&vocabulary)?;
    if random.random_ratio(1, 7) {
        compiled.precompute()?;
    }
    let (mut matcher, mut tokens, mut compared) = (compiled.matcher(), Vec::new(), 0);
    let bytes = |token: &TokenId| vocabulary.text(*token).unwrap();
    for _ in 0..14 {
        let text: Vec<u8> = tokens.iter().flat_map(bytes).copied().collect();
        let fits = |token: &TokenId| Naive::judge(rules, &[&text, bytes(token)].concat()).1;
        let texts: Vec<_> = (0..48).filter(fits).collect();
        let expected =
            [&texts[..], if Naive::judge(rules, &text).0 { &[48] } else { &[] }].concat();
        let place = format!("after \"{}\" in\n{source}", text.escape_ascii());
        match matcher.mask() {
            Ok(mask) => assert_eq!(mask.allowed().collect::<Vec<_>>(), expected, "{place}"),
            Err(error) if error.kind() == ErrorKind::Limit => return Err(error),
            Err(error) => {
                assert!(error.kind() == ErrorKind::NoToken && expected.is_empty(), "{place}{error}")
            }
        }
        compared += 1;
        for token in 0..49 {
            let is_accepted = matcher.accept_token(token)?;
            assert_eq!(is_accepted, expected.contains(&token), "token {token}, {place}");
            matcher.rollback(is_accepted.into()).unwrap();
        }
        match texts.choose(random).filter(|_| text.len() < 24) {
            Some(&token) => {
                assert!(matcher.accept_token(token)?);
                tokens.push(token);
            }
            None if tokens.is_empty() => break,
            None => {
                let kept = random.random_range(0..tokens.len());
                matcher = matcher.fork();
                matcher.rollback(tokens.drain(kept..).count()).unwrap();
            }
        }
    }
    Ok(compared)
}
