//! Lark grammars that import others.

use super::*;

const LISTS: &str = r#"
start: "never used"
list{x}: "[" (x ("," x)*)? "]"
numbers: list{item}
item: NUMBER
%import .digits.DIGITS -> NUMBER
%ignore " "
"#;

fn importing(text: &str) -> Result<Grammar> {
    let options = GrammarOptions::new()
        .document("lib/lists.lark", LISTS)
        .document("lib/digits.lark", "\u{FEFF}DIGITS: DIGIT+\r\n%import common.DIGIT\r\n")
        .document("urn:number", r#"{"type": "integer"}"#)
        .document("blocks.lark", "block: _NEWLINE _INDENT \"b\" _NEWLINE _DEDENT\n%import python (_NEWLINE, _INDENT, _DEDENT)")
        .document("loop.lark", "%import .loop.a")
        .document("broken.lark", "a: b\nC: /c|cc/\nD: /(/");
    Grammar::from_lark_with(text, &options)
}

#[test]
fn imported_rules_keep_their_own_names_and_leave_their_ignore_behind() {
    let text = "start: numbers item\nitem: \"!\"\n%import lib.lists.numbers";
    check(importing(text), &["[1,23]!", "[]!"], &["[!]!", "[1]1", "[1, 2]!"]);
    let text = "start: list{N} M\n%import lib.lists (list)\n%import lib.digits.DIGITS -> N\n\
                %import lib.digits.DIGITS -> M";
    check(importing(text), &["[1]22"], &["[1]"]);
    let text = "start: numbers %json {\"$ref\": \"urn:number\"}\n%import lib.lists.numbers";
    check(importing(text), &["[1]-2"], &["[1]x"]);
}

#[test]
fn declared_terminals_can_be_imported() {
    let text = "start: \"a\" block\n%import blocks (block, _NEWLINE, _INDENT, _DEDENT)";
    check(importing(text), &["a\n  b\n"], &["a\nb\n"]);
}

#[test]
fn a_change_reaches_the_imported_rules() {
    let head = "start: numbers\n%import lib.lists (numbers, item)\n";
    check(importing(&format!("{head}%extend item: \"x\"")), &["[1,x]"], &["[y]"]);
    check(importing(&format!("{head}%override item: \"x\"")), &["[x]"], &["[1]"]);
}

#[test]
fn faults_are_placed_at_the_import_and_name_the_file() {
    use ErrorKind::{Invalid, Unsupported};
    let fault = |import: &str| importing(&format!("start: x\n%import {import} -> x"));
    refused(fault("missing.a"), Invalid, (2, 1), "missing.lark is not among");
    refused(fault("lib.lists.nope"), Invalid, (2, 1), "has no `nope`");
    refused(fault("loop.a"), Invalid, (2, 1), "imports itself");
    refused(fault("broken.a"), Invalid, (2, 1), "in broken.lark, at line 1, column 4: `b@broken`");
    refused(fault("python.expr"), Unsupported, (2, 1), "as a document");
    let terminal = |name| importing(&format!("start: {name}\n\n%import broken.{name}"));
    refused(terminal("D"), Invalid, (3, 1), "in broken.lark, at line 3, column 5: unclosed");
    assert!(
        warnings(terminal("C"))[0].starts_with("at line 3, column 1: in broken.lark, at line 2")
    );
    let twice = importing("start: item\nitem: \"x\"\n%import lib.lists.item");
    refused(twice, Invalid, (3, 1), "twice");
}

#[test]
fn a_template_can_be_given_a_template() {
    let text = "start: twice{pair}\ntwice{t}: t{\"a\"} t{\"b\"}\npair{x}: x x";
    check(Grammar::from_lark(text), &["aabb"], &["ab"]);
    let text = "start: t{\"a\"}\nt{x}: x{\"b\"}";
    refused(Grammar::from_lark(text), ErrorKind::Invalid, (2, 7), "not a template");
}
