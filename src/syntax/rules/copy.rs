//! Makes one grammar's rules a part of another's.

use super::arena::{Expr, Node, Rules};

impl Rules {
    /// Writes every node into `rules`, and returns `root` there. `literal` writes the literals.
    pub(super) fn copy_into(
        &self,
        root: Expr,
        rules: &mut Rules,
        literal: impl Fn(&mut Rules, &str) -> Expr,
    ) -> Expr {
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
        copies[root.index()]
    }
}
