//! The log-probability of each whole label after a prompt.
//!
//! The labels' tokens form a tree, in which `pay bill` and `pay day` share a node. A label's score
//! is the sum along its path, and then that of any token which closes its quote. A model is asked
//! in the fastest way that it has:
//!
//! | The model has | It reads |
//! | --- | --- |
//! | `tree_logits` | Many branches in one pass |
//! | `draft_logits` and `forget` | One branch in a pass, and takes it back |
//! | Only `logits` | The prompt again for each branch, and then a token at a time |

use std::collections::HashMap;

use crate::error::{Error, ErrorKind, Result};
use crate::generate::{LanguageModel, ModelError, common_prefix, model_failed};
use crate::vocab::{TokenId, Vocabulary};

/// A pass over a larger tree would hold too many rows of logits.
const MOST_NODES: usize = 128;

/// A part of the labels' tree. Row 0 is the end of the prompt, and row `i + 1` is node `i`.
#[derive(Default)]
struct Tree {
    tokens: Vec<TokenId>,
    /// The row that each node follows.
    parents: Vec<usize>,
    /// The index of each label, and the rows of its tokens.
    paths: Vec<(usize, Vec<usize>)>,
}

impl Tree {
    /// Trees of about `most_nodes` each. With 0, each is one branch.
    fn split(labels: &[Vec<TokenId>], most_nodes: usize) -> Vec<Tree> {
        let mut order = Vec::from_iter(0..labels.len());
        order.sort_by_key(|&index| &labels[index]);
        let (mut trees, mut tree, mut rows) = (Vec::new(), Tree::default(), HashMap::new());
        for index in order {
            let is_full = tree.tokens.len() >= most_nodes;
            if is_full && !labels[index].starts_with(&tree.tokens) {
                trees.push(std::mem::take(&mut tree));
                rows.clear();
            }
            let mut path = Vec::new();
            for &token in &labels[index] {
                let parent = path.last().copied().unwrap_or(0);
                path.push(*rows.entry((parent, token)).or_insert_with(|| {
                    tree.tokens.push(token);
                    tree.parents.push(parent);
                    tree.tokens.len()
                }));
            }
            tree.paths.push((index, path));
        }
        trees.push(tree);
        trees
    }
}

/// NaN counts as -inf, and +inf as the largest number.
pub(super) fn log_sum_exp(values: impl Iterator<Item = f64> + Clone) -> f64 {
    let highest = values.clone().fold(f64::NEG_INFINITY, f64::max);
    let weights = values.filter(|value| *value > f64::NEG_INFINITY).map(|it| (it - highest).exp());
    highest + weights.sum::<f64>().ln()
}

fn finite(logit: f32) -> f64 {
    if logit.is_nan() { f64::NEG_INFINITY } else { logit.min(f32::MAX).into() }
}

/// Scores the same labels after many prompts, and keeps what those prompts share.
pub(super) struct Scorer<C> {
    labels: Vec<Vec<TokenId>>,
    /// The tokens that begin with a quote.
    ends: Vec<TokenId>,
    /// A context, and the tokens that it has read.
    held: Option<(C, Vec<TokenId>)>,
    /// Whether `tree_logits` is worth asking for.
    takes_trees: bool,
}

impl<C> Scorer<C> {
    /// Each of `labels` follows `opening`, which ends in a quote.
    pub fn new(vocabulary: &Vocabulary, opening: &str, labels: &[String]) -> Result<Self> {
        let spell = |label: &String| {
            let tokens = vocabulary.encode(opening.as_bytes(), label.as_bytes());
            let bytes = tokens.iter().filter_map(|&it| vocabulary.text(it)).map(<[u8]>::len);
            let cause = || format!("the vocabulary cannot spell the label {label:?}");
            let is_whole = bytes.sum::<usize>() == label.len();
            is_whole.then_some(tokens).ok_or_else(|| Error::new(ErrorKind::NoToken, cause()))
        };
        let labels = labels.iter().map(spell).collect::<Result<_>>()?;
        let ends = vocabulary.texts().filter(|(_, text)| text.starts_with(b"\""));
        let ends = ends.map(|(token, _)| token).collect();
        Ok(Scorer { labels, ends, held: None, takes_trees: true })
    }

    /// The score of each label. Other prompts begin with the first `shared` tokens of this one.
    pub fn scores<M: LanguageModel<Context = C>>(
        &mut self,
        model: &mut M,
        prompt: &[TokenId],
        shared: usize,
    ) -> Result<Vec<f64>> {
        let longest = self.labels.iter().map(Vec::len).max().unwrap_or(0);
        let (needed, room) = (prompt.len() + longest, model.context_tokens());
        if needed > room {
            let cause = format!("the text needs {needed} tokens, but the context holds {room}");
            return Err(Error::new(ErrorKind::Argument, cause));
        }
        let mut scores = vec![0.0; self.labels.len()];
        let last = prompt.len() - 1;
        if self.takes_trees {
            let trees = Tree::split(&self.labels, MOST_NODES);
            // Several trees share the text too.
            let shared = if trees.len() > 1 { last } else { shared.min(last) };
            for tree in &trees {
                let logits = self.read_tree(model, prompt, shared, tree).map_err(model_failed)?;
                let Some(logits) = logits else {
                    self.takes_trees = false;
                    break;
                };
                self.add(tree, &logits, &mut scores)?;
            }
        }
        if !self.takes_trees {
            for branch in Tree::split(&self.labels, 0) {
                let logits = self.read_branch(model, prompt, &branch.tokens);
                self.add(&branch, &logits.map_err(model_failed)?, &mut scores)?;
            }
        }
        Ok(scores)
    }

    /// A context that has read a start of `tokens`, and the length of that start. It is taken out of
    /// `self`, so that an error leaves none in an unknown state.
    fn rewind<M: LanguageModel<Context = C>>(
        &mut self,
        model: &mut M,
        tokens: &[TokenId],
    ) -> Result<(C, usize), ModelError> {
        if let Some((mut context, read)) = self.held.take() {
            let kept = common_prefix(&read, tokens);
            if kept == read.len() {
                return Ok((context, kept));
            } else if kept > 0 && model.draft_tokens(1) > 0 {
                model.forget(&mut context, read.len() - kept)?;
                return Ok((context, kept));
            }
        }
        Ok((model.new_context(), 0))
    }

    fn read_tree<M: LanguageModel<Context = C>>(
        &mut self,
        model: &mut M,
        prompt: &[TokenId],
        shared: usize,
        tree: &Tree,
    ) -> Result<Option<Vec<Vec<f32>>>, ModelError> {
        let (mut context, read) = self.rewind(model, &prompt[..shared])?;
        if read < shared {
            model.logits(&mut context, &prompt[read..shared])?;
        }
        let lead = prompt.len() - shared;
        let tokens = [&prompt[shared..], &tree.tokens].concat();
        let in_line = (0..lead).map(|index| index.checked_sub(1));
        let parents = in_line.chain(tree.parents.iter().map(|row| Some(lead - 1 + row)));
        let (parents, count) = (Vec::from_iter(parents), tree.tokens.len() + 1);
        let logits = model.tree_logits(&mut context, &tokens, &parents, count).transpose()?;
        self.held = Some((context, prompt[..shared].into()));
        Ok(logits)
    }

    fn read_branch<M: LanguageModel<Context = C>>(
        &mut self,
        model: &mut M,
        prompt: &[TokenId],
        branch: &[TokenId],
    ) -> Result<Vec<Vec<f32>>, ModelError> {
        let (mut context, read) = self.rewind(model, &prompt[..prompt.len() - 1])?;
        let all = [prompt, branch].concat();
        let logits = if model.draft_tokens(1) >= branch.len() {
            let row = (&mut context, &all[read..], branch.len() + 1);
            model.draft_logits(vec![row]).pop().ok_or("the model left out a row")??
        } else {
            let steps = [&prompt[read..]].into_iter().chain(branch.chunks(1));
            steps.map(|tokens| model.logits(&mut context, tokens)).collect::<Result<_, _>>()?
        };
        self.held = Some((context, all));
        Ok(logits)
    }

    /// Writes the scores of the labels of `tree`.
    fn add(&self, tree: &Tree, logits: &[Vec<f32>], scores: &mut [f64]) -> Result<()> {
        let (given, wanted) = (logits.len(), tree.tokens.len() + 1);
        if given != wanted {
            let cause = format!("the model gave {given} rows of logits in place of {wanted}");
            return Err(Error::new(ErrorKind::Model, cause));
        }
        let totals = logits.iter().map(|row| log_sum_exp(row.iter().copied().map(finite)));
        let totals = Vec::from_iter(totals);
        let score = |row: usize, tokens: &[TokenId]| {
            let chosen = tokens.iter().filter_map(|&token| logits[row].get(token as usize));
            (log_sum_exp(chosen.copied().map(finite)) - totals[row]).max(f64::NEG_INFINITY)
        };
        for (index, path) in &tree.paths {
            let steps =
                path.iter().map(|row| score(tree.parents[row - 1], &[tree.tokens[row - 1]]));
            scores[*index] = steps.chain(path.last().map(|&row| score(row, &self.ends))).sum();
        }
        Ok(())
    }
}
