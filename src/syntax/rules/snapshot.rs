//! A grammar's rules, kept so that it can become a part of a larger grammar.

use super::arena::{Expr, Node, Rules};
use super::tokens::NamedTokens;
use crate::syntax::schema::JsonSource;

pub(super) struct Snapshot {
    nodes: Vec<Node>,
    bodies: Vec<Expr>,
    token_sets: Vec<NamedTokens>,
    embeds: Vec<JsonSource>,
    root: Expr,
}

impl Snapshot {
    pub fn of(rules: &Rules, root: Expr) -> Self {
        let (nodes, bodies) = (rules.nodes.clone(), rules.bodies.clone());
        Snapshot {
            nodes,
            bodies,
            token_sets: rules.token_sets.clone(),
            embeds: rules.embeds.clone(),
            root,
        }
    }

    /// Writes every node into `rules`, and returns the root there. `literal` writes the literals.
    pub fn copy_into(&self, rules: &mut Rules, literal: impl Fn(&mut Rules, &str) -> Expr) -> Expr {
        let (mut copies, mut declared) = (Vec::<Expr>::with_capacity(self.nodes.len()), Vec::new());
        for node in &self.nodes {
            let copy = |part: &Expr| copies[part.index()];
            let made = match node {
                Node::Literal(text) => literal(rules, text),
                Node::Chars(_) | Node::Text { .. } => rules.intern(node.clone()),
                &Node::Tokens(set) => rules.token(self.token_sets[set as usize].clone()),
                &Node::Embedded(source) => rules.embed(self.embeds[source as usize].clone()),
                Node::Sequence(parts) => rules.sequence(parts.iter().map(copy)),
                Node::Choice(branches) => rules.choice(branches.iter().map(copy)),
                Node::Repeat { body, min, max } => rules.repeat(copy(body), *min, *max),
                &Node::Rule(rule) => {
                    let made = rules.declare();
                    declared.push((made, self.bodies[rule as usize]));
                    made
                }
            };
            copies.push(made);
        }
        declared.into_iter().for_each(|(rule, body)| rules.define(rule, copies[body.index()]));
        copies[self.root.index()]
    }
}
