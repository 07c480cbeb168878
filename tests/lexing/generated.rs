//! Random grammars, against a naive reader with a lexer's terminals and against Python's `lark`.

use maskwright::{ErrorKind, Grammar, TokenId};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use regex::Regex;

use crate::common::reference::random_walks;
use crate::common::vocabularies::bytes_and;
use crate::{accepts, all_texts, judged, matcher, samples};

/// Each as Lark has it, and for the `regex` crate. There the match is the first group, and a
/// lookahead is the text after it.
const TERMINALS: [(&str, &str); 16] = [
    (r#""a""#, "(a)"),
    (r#""b""#, "(b)"),
    (r#""ab""#, "(ab)"),
    (r#"".""#, r"(\.)"),
    (r#""\n""#, r"(\n)"),
    ("/a+/", "(a+)"),
    ("/[ab]+/", "([ab]+)"),
    (r"/a+(\.a+)?/", r"(a+(?:\.a+)?)"),
    ("/(ab)+/", "((?:ab)+)"),
    ("/b[ab]{0,2}/", "(b[ab]{0,2})"),
    ("/ ?b/", "( ?b)"),
    (r"/a\b/", r"(a\b)"),
    (r"/\bb+/", r"(\bb+)"),
    ("/a+(?!b)/", "(a+)(?:[^b]|$)"),
    (r"/b(?=\.a)/", r"(b)\.a"),
    ("/.+?(?=b)/", "(.+?)b"),
];
const IGNORED: [(&str, &str); 4] =
    [(r#"" ""#, "( )"), (r"/[ \n]+/", r"([ \n]+)"), (r"/\..*/", r"(\..*)"), ("/ +/", "( +)")];

enum Tree {
    Terminal(usize),
    Rule(usize),
    Sequence(Vec<Tree>),
    Choice(Vec<Tree>),
    Repeat(Box<Tree>, u32, Option<u32>),
}

impl Tree {
    fn random(random: &mut StdRng, terminals: &[usize], rules: usize, depth: u32) -> Tree {
        let several = |random: &mut StdRng| {
            let count = random.random_range(2..4);
            (0..count).map(|_| Tree::random(random, terminals, rules, depth - 1)).collect()
        };
        match random.random_range(if depth == 0 { 0..6 } else { 4..14 }) {
            0..5 => Tree::Terminal(*terminals.choose(random).unwrap()),
            5 => Tree::Rule(random.random_range(0..rules)),
            6..9 => Tree::Sequence(several(random)),
            9..12 => Tree::Choice(several(random)),
            _ => {
                let counts = [(0, None), (1, None), (0, Some(1)), (2, Some(2)), (1, Some(4))];
                let &(min, max) = counts.choose(random).unwrap();
                Tree::Repeat(Tree::random(random, terminals, rules, depth - 1).into(), min, max)
            }
        }
    }

    fn text(&self) -> String {
        let all = |trees: &[Tree], between| {
            format!("({})", Vec::from_iter(trees.iter().map(Tree::text)).join(between))
        };
        match self {
            Tree::Terminal(index) => TERMINALS[*index].0.into(),
            Tree::Rule(index) => format!("r{index}"),
            Tree::Sequence(parts) => all(parts, " "),
            Tree::Choice(branches) => all(branches, " | "),
            Tree::Repeat(body, 0, None) => format!("({})*", body.text()),
            Tree::Repeat(body, _, None) => format!("({})+", body.text()),
            Tree::Repeat(body, min, Some(max)) => format!("({}) ~ {min}..{max}", body.text()),
        }
    }
}

struct Generated {
    rules: Vec<Tree>,
    ignored: Vec<usize>,
    text: String,
}

impl Generated {
    fn new(seed: u64) -> Self {
        let random = &mut StdRng::seed_from_u64(seed);
        // Half of the grammars have no lookarounds.
        let kinds = if random.random() { 11 } else { TERMINALS.len() };
        let terminals = Vec::from_iter((0..4).map(|_| random.random_range(0..kinds)));
        let count = random.random_range(1..4);
        let rules = Vec::from_iter((0..count).map(|_| Tree::random(random, &terminals, count, 2)));
        let ignored = Vec::from_iter((0..IGNORED.len()).filter(|_| random.random_ratio(1, 3)));
        let mut text = String::from("start: r0\n");
        text.extend(rules.iter().enumerate().map(|(at, rule)| format!("r{at}: {}\n", rule.text())));
        text.extend(ignored.iter().map(|&index| format!("%ignore {}\n", IGNORED[index].0)));
        Generated { rules, ignored, text }
    }

    /// `None` if no text fits.
    fn grammar(&self) -> Option<Grammar> {
        let grammar = Grammar::from_lark(&self.text);
        let refusal = |error: &_| maskwright::Error::kind(error) == ErrorKind::Unsatisfiable;
        grammar.inspect_err(|error| assert!(refusal(error), "{}{error}", self.text)).ok()
    }

    fn is_valid(&self, lexed: &Lexed) -> bool {
        let mut ends = vec![vec![0; lexed.length + 1]; self.rules.len()];
        loop {
            let known = ends.clone();
            for (rule, body) in self.rules.iter().enumerate() {
                for (start, end) in ends[rule].iter_mut().enumerate() {
                    *end = self.after(body, 1 << start, lexed, &known);
                }
            }
            if known == ends {
                return self.skipped(ends[0][0], lexed) >> lexed.length != 0;
            }
        }
    }

    fn skipped(&self, starts: u32, lexed: &Lexed) -> u32 {
        let more = self
            .ignored
            .iter()
            .fold(starts, |all, &index| all | step(starts, &lexed.ignored[index]));
        if more == starts { starts } else { self.skipped(more, lexed) }
    }

    /// Sets of offsets are bits.
    fn after(&self, tree: &Tree, starts: u32, lexed: &Lexed, rules: &[Vec<u32>]) -> u32 {
        let after = |at, tree| self.after(tree, at, lexed, rules);
        match tree {
            Tree::Terminal(index) => step(self.skipped(starts, lexed), &lexed.terminals[*index]),
            Tree::Rule(index) => step(starts, &rules[*index]),
            Tree::Sequence(parts) => parts.iter().fold(starts, after),
            Tree::Choice(branches) => branches.iter().fold(0, |all, it| all | after(starts, it)),
            Tree::Repeat(body, min, max) => {
                let enough = (0..*min).fold(starts, |at, _| after(at, body));
                (*min..max.unwrap_or(6)).fold(enough, |all, _| all | after(all, body))
            }
        }
    }
}

fn step(starts: u32, ends: &[u32]) -> u32 {
    (0..ends.len()).filter(|at| starts >> at & 1 != 0).fold(0, |all, at| all | ends[at])
}

/// For each terminal and each offset of a text, the end of its one match there.
struct Lexed {
    length: usize,
    terminals: Vec<Vec<u32>>,
    ignored: Vec<Vec<u32>>,
}

fn lexed(texts: &[String]) -> Vec<Lexed> {
    let regexes =
        |all: &[(&str, &str)]| Vec::from_iter(all.iter().map(|it| Regex::new(it.1).unwrap()));
    let (terminals, ignored) = (regexes(&TERMINALS), regexes(&IGNORED));
    let lex = |text: &String| {
        let end = |regex: &Regex, at| {
            let found = regex.captures_at(text, at).map(|groups| groups.get(1).unwrap());
            found.filter(|found| found.start() == at).map_or(0, |found| 1 << found.end())
        };
        let ends = |regex| (0..=text.len()).map(|at| end(regex, at)).collect();
        let (terminals, ignored) =
            (terminals.iter().map(ends).collect(), ignored.iter().map(ends).collect());
        Lexed { length: text.len(), terminals, ignored }
    };
    texts.iter().map(lex).collect()
}

#[test]
fn short_texts_are_those_of_a_naive_reader() {
    let texts = all_texts(&["a", "b", ".", " ", "\n"], 5);
    let (lexed, mut exact) = (lexed(&texts), 0);
    for generated in (0..300).map(Generated::new) {
        let grammar = generated.grammar();
        let is_loose = grammar.as_ref().is_some_and(|grammar| !grammar.warnings().is_empty());
        let mut matcher = grammar.as_ref().map(matcher);
        for (text, lexed) in texts.iter().zip(&lexed) {
            let is_accepted = matcher.as_mut().is_some_and(|matcher| accepts(matcher, text));
            if !(is_loose && is_accepted) {
                assert_eq!(
                    is_accepted,
                    generated.is_valid(lexed),
                    "{text:?} in\n{}",
                    generated.text
                );
            }
        }
        exact += usize::from(grammar.is_some() && !is_loose);
    }
    assert!(exact > 150, "only {exact} grammars were compared both ways");
}

#[test]
fn masks_are_exact_and_every_prefix_can_be_finished() {
    let words = all_texts(&["a", "b", ".", " ", "\n"], 3);
    let vocabulary = bytes_and(&Vec::from_iter(words[6..].iter().map(|word| word.as_bytes())));
    let prefixes = all_texts(&["a", "b", ".", " ", "\n"], 3);
    for generated in (0..150).map(Generated::new) {
        let Some(grammar) = generated.grammar() else { continue };
        random_walks(&grammar, &vocabulary, 0..3, 6);
        // A budget allows a token only once it has replayed a whole text that goes on from there.
        let mut free = matcher(&grammar);
        let mut budgeted = matcher(&grammar).max_tokens(120).unwrap();
        for prefix in &prefixes {
            let tokens = Vec::from_iter(prefix.bytes().map(TokenId::from));
            let counts = [&mut free, &mut budgeted].map(|it| it.count_allowed(&tokens).unwrap());
            assert_eq!(counts[0], counts[1], "{prefix:?} in\n{}", generated.text);
        }
    }
}

#[test]
fn lark_parses_our_texts_and_we_accept_its_own() {
    let others = all_texts(&["a", "b", ".", " "], 3);
    let mut all = Vec::new();
    for generated in (1000..1060).map(Generated::new) {
        // Lark refuses a grammar in which two branches come out the same.
        let is_plain = !generated.text.contains('~');
        if let Some(grammar) = generated.grammar().filter(|it| is_plain && it.warnings().is_empty())
        {
            let texts = [samples(&grammar, 15, 40), others.clone()].concat();
            all.push((generated.text, grammar, texts));
        }
    }
    assert!(all.len() > 15, "only {} grammars are compared", all.len());
    let verdicts = judged(&Vec::from_iter(all.iter().map(|it| (it.0.as_str(), &it.2[..]))));
    for ((source, grammar, texts), verdicts) in all.iter().zip(verdicts) {
        let matcher = &mut matcher(grammar);
        for (text, is_valid) in texts.iter().zip(verdicts) {
            assert_eq!(accepts(matcher, text), is_valid, "{text:?} in\n{source}");
        }
    }
}
