use maskwright::{ErrorKind, Grammar, GrammarOptions, Matcher, TokenId};

use crate::common::json::compile;
use crate::common::vocabularies::single_bytes;
use crate::{byte_tokens, feed};

const EOS: TokenId = 256;

fn matcher() -> Matcher {
    let schema = r#"{"type":"array","items":{"type":"string"},"uniqueItems":true}"#;
    let mut matcher = compile(schema, &GrammarOptions::new()).matcher();
    feed(&mut matcher, &byte_tokens(r#"["a","#));
    matcher
}

fn mask_after(matcher: &Matcher, tokens: &[TokenId]) -> Vec<u32> {
    let mut fork = matcher.fork();
    feed(&mut fork, tokens);
    fork.mask().unwrap().words().to_vec()
}

#[test]
fn counts_the_allowed_start_of_a_draft() {
    let mut matcher = matcher();
    let before = matcher.mask().unwrap();
    assert_eq!(matcher.count_allowed(&[]).unwrap(), 0);
    assert_eq!(matcher.count_allowed(&byte_tokens(r#""a"]"#)).unwrap(), 2);
    assert_eq!(matcher.count_allowed(&[34, 98, 34, 93, EOS, EOS, 32]).unwrap(), 6);
    assert_eq!(matcher.count_allowed(&[34, TokenId::MAX]).unwrap(), 1);
    assert_eq!((matcher.accepted_tokens(), matcher.is_finished()), (5, false));
    assert_eq!(matcher.mask().unwrap(), before);
}

#[test]
fn a_chain_has_the_masks_of_single_steps() {
    let mut matcher = matcher();
    let draft = [34, 98, 34, 93, EOS, 93, EOS];
    let mut masks = vec![u32::MAX; 10 * (draft.len() + 1)];
    assert_eq!(matcher.fill_draft_masks(&draft, &mut masks).unwrap(), 5);
    for (count, row) in masks.chunks(10).enumerate() {
        let expected = if count <= 5 { mask_after(&matcher, &draft[..count]) } else { vec![0; 9] };
        assert_eq!((&row[..9], row[9]), (&expected[..], 0), "row {count}");
    }
    assert_eq!(matcher.accepted_tokens(), 5);
}

#[test]
fn a_tree_has_the_masks_of_its_paths() {
    let mut matcher = matcher();
    let tokens = byte_tokens(r#""1ab""]]2"#);
    let parents = [None, None, Some(0), Some(0), Some(2), Some(3), Some(4), Some(5), Some(1)];
    let mut masks = vec![u32::MAX; 9 * (tokens.len() + 1)];
    let allowed = matcher.fill_tree_masks(&tokens, &parents, &mut masks).unwrap();
    assert_eq!(allowed, [true, false, true, true, false, true, false, true, false]);
    assert_eq!(masks[..9], mask_after(&matcher, &[]));
    for (node, row) in masks.chunks(9).skip(1).enumerate() {
        let up = std::iter::successors(Some(node), |&node| parents[node]);
        let mut path: Vec<_> = up.map(|node| tokens[node]).collect();
        path.reverse();
        let expected = if allowed[node] { mask_after(&matcher, &path) } else { vec![0; 9] };
        assert_eq!(row, expected, "node {node}");
    }
}

#[test]
fn malformed_drafts_are_errors() {
    let mut matcher = matcher();
    for error in [
        matcher.fill_draft_masks(&[34], &mut [0; 19]).unwrap_err(),
        matcher.fill_draft_masks(&[34], &mut []).unwrap_err(),
        matcher.fill_tree_masks(&[34], &[], &mut [0; 18]).unwrap_err(),
        matcher.fill_tree_masks(&[34], &[Some(0)], &mut [0; 18]).unwrap_err(),
    ] {
        assert_eq!(error.kind(), ErrorKind::Argument, "{error}");
    }
}

#[test]
fn a_draft_meets_the_budget_and_leaves_no_trace() {
    let compiled = Grammar::from_regex("a*b").unwrap().compile(&single_bytes()).unwrap();
    let mut matcher = compiled.matcher().max_tokens(4).unwrap();
    let draft = byte_tokens("aaab");
    assert_eq!(matcher.count_allowed(&draft).unwrap(), 2);
    assert_eq!(matcher.fill_draft_masks(&draft, &mut [0; 45]).unwrap(), 2);
    assert!(!matcher.budget_shaped());
    feed(&mut matcher, &byte_tokens("aab"));
    assert!(matcher.budget_shaped());
}
