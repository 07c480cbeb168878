import pickle
import sys
import threading

import pydantic
import pytest

import maskwright as mw
from helpers import BYTES, CALL, ROOT, accepts
from maskwright import Grammar

PAIR = {"properties": {"a": {"type": "integer"}, "é": {"type": "string"}}, "type": "object"}
TOOLS = [{"type": "function", "function": {"name": name, "parameters": PAIR}} for name in "fg"]
SPAN = {"begin": "<f>", "schema": {"type": "integer"}, "end": "</f>"}
TAG = {"type": "tag", "begin": "<a>", "content": {"type": "any_text"}, "end": "</a>"}
HERMES = (ROOT / "grammars/tools/hermes.json").read_text(encoding="utf-8")
YEARS = mw.Quotes("Né en 1889, mort en 1985.", r"\d{4}")
LETTERS, DIGIT = Grammar.from_regex("[a-z]+"), Grammar.from_regex(r"\d")


class Person(pydantic.BaseModel):
    age: int = pydantic.Field(ge=0)


def schema(value, **options):
    return Grammar.from_json_schema(value, **options)


def call(name, arguments="{}"):
    return f'<tool_call>\n{{"name": "{name}", "arguments": {arguments}}}\n</tool_call>'


def tools(**settings):
    return Grammar.from_tools(TOOLS, "hermes", **settings)


# A grammar, one of its texts, and a text that is not.
CASES = {
    "text": (schema('{"type": "integer"}'), "12", "1.5"),
    "bytes": (schema(b'{"type": "integer"}'), "12", "1.5"),
    "bool": (schema(True), "[]", "["),
    "model": (schema(Person), '{"age":3}', '{"age":-3}'),
    "adapter": (schema(pydantic.TypeAdapter(list[Person])), '[{"age":3}]', "[{}]"),
    "declared order": (schema(PAIR), '{"a":1,"é":""}', '{"é":"","a":1}'),
    "any order": (schema(PAIR, key_order="any"), '{"é":"","a":1}', '{"é":1}'),
    "compact": (schema(PAIR, whitespace="compact"), '{"a":1}', '{"a": 1}'),
    "short runs": (schema(PAIR, whitespace=1), '{"a": 1}', '{"a":  1}'),
    "separators": (schema(PAIR, whitespace=(", ", ": ")), '{"a": 1, "é": ""}', '{"a":1}'),
    "closed": (schema(PAIR, closed_objects=True), '{"a":1}', '{"b":1}'),
    "escaped": (schema({"const": "é"}, escaped_constants=True), r'"\u00e9"', '"e"'),
    "plain ascii": (schema({"pattern": "2"}, plain_ascii=True), '"2"', r'"\u0032"'),
    "lenient": (schema({"type": "int"}, lenient=True), "1", "true"),
    "nullable": (schema({"type": "string", "nullable": True}, nullable=True), "null", "1"),
    "any cut": (Grammar.from_lark('start: /a+/ /a+/\n%ignore " "', longest_match=False), "aa", "a"),
    "format": (schema({"format": "x"}, formats={"x": "x+"}), '"xx"', '"y"'),
    "quote format": (schema({"format": "q"}, formats={"q": YEARS}), '"1985"', '"1900"'),
    "document": (schema({"$ref": "urn:p"}, documents={"urn:p": Person}), '{"age":1}', "{}"),
    "limits": (schema({"type": "array"}, limits=mw.Limits(nesting=9)), "[[]]", "{}"),
    "any json": (Grammar.any_json(), "1", "x"),
    "any object": (Grammar.any_json_object(), "{}", "1"),
    "regex": (LETTERS, "abc", "ab1"),
    "dialect": (Grammar.from_regex(r"\<a\>", regex_dialect="python"), "<a>", "a"),
    "import": (Grammar.from_lark("start: A\n%import a.A", documents={"a.lark": 'A: "a"'}), "a", ""),
    "choices": (Grammar.from_choices(iter(["a.", "b"])), "a.", "ab"),
    "gbnf": (Grammar.from_gbnf('root ::= "(" root? ")"'), "(())", "(()"),
    "lark": (Grammar.from_lark('start: "n=" %json {"type": "integer"}'), "n=4", "n=x"),
    "tag": (
        Grammar.from_structural_tag({"type": "structural_tag", "format": TAG}),
        "<a>x</a>",
        "x",
    ),
    "legacy tag": (
        Grammar.from_structural_tag({"structures": [SPAN], "triggers": ["<f"]}),
        "a<f>1</f>",
        "a<f>x</f>",
    ),
    "auto tools": (tools(), "Hello", call("h")),
    "no tools": (tools(tool_choice="none"), "Hello", call("f")),
    "one call": (
        tools(tool_choice="required", parallel=False),
        call("f"),
        call("f") + "\n" + call("g"),
    ),
    "named tool": (
        tools(tool_choice={"type": "function", "function": {"name": "g"}}),
        call("g"),
        call("f"),
    ),
    "argument order": (
        tools(argument_order="declared"),
        call("f", '{"a":1,"é":""}'),
        call("f", '{"é":"","a":1}'),
    ),
    "response": (tools(response_schema=Person), '{"age":1}', "Hello"),
    "reasoning": (
        tools(reasoning="begun", reasoning_tokens=2),
        "ab</think>\n\nHi",
        "abcdefghijklmn</think>\n\nHi",
    ),
    "allowed tools": (
        tools(tool_choice={"type": "allowed_tools", "mode": "auto", "tools": [{"name": "g"}]}),
        call("g"),
        call("f"),
    ),
    "own format": (Grammar.from_tools(TOOLS, mw.ToolFormat(HERMES)), call("f"), call("h")),
    "quotes": (Grammar.from_quotes(YEARS), "1889", "188"),
    "sequence": (Grammar.sequence([Grammar.literal("a+"), schema(Person)]), 'a+{"age":1}', "a+"),
    "choice": (Grammar.choice([LETTERS, DIGIT]), "1", "a1"),
    "repeat": (DIGIT.repeat(2, 3), "123", "1234"),
    "control token": (Grammar.control_token("<call>"), [CALL], "<call>"),
    "text until": (Grammar.text_until("END"), "x END", "END END"),
    "triggered": (Grammar.triggered({"#": DIGIT}), "a #1 b", "a #b"),
    "intersection": (LETTERS.intersection(Grammar.literal("no").complement()), "now", "no"),
}


@pytest.mark.parametrize("name", CASES)
def test_a_grammar_and_its_pickle_have_the_right_texts(name):
    grammar, valid, invalid = CASES[name]
    for one in [grammar, pickle.loads(pickle.dumps(grammar))]:
        assert accepts(one, valid)
        assert not accepts(one, invalid)


@pytest.mark.parametrize(
    ("make", "kind", "place"),
    [
        (lambda: schema("{\n  ]"), "invalid", mw.Place(line=2, column=3)),
        (lambda: schema({"items": {"type": "text"}}), "invalid", mw.Place("/items/type")),
        (lambda: schema({"pattern": r"(a)\1"}), "unsupported", mw.Place("/pattern")),
        (lambda: schema(False), "unsatisfiable", mw.Place("")),
        (lambda: schema({"const": {1}}), "invalid", None),
        (lambda: schema({"const": float("nan")}), "invalid", None),
        (lambda: schema({"const": "\ud800"}), "invalid", None),
        (lambda: schema(b"\xff"), "invalid", None),
        (lambda: Grammar.from_regex("a("), "invalid", mw.Place(line=1, column=2)),
        (lambda: Grammar.from_gbnf("root ::= b"), "invalid", mw.Place(line=1, column=10)),
        (lambda: Grammar.from_lark("start: b"), "invalid", mw.Place(line=1, column=8)),
        (lambda: Grammar.from_tools(TOOLS, "unknown"), "invalid", None),
        (lambda: tools(tool_choice={"type": "function"}), "invalid", None),
        (lambda: DIGIT.repeat(3, 2), "invalid", None),
    ],
)
def test_a_bad_grammar_says_what_is_wrong_and_where(make, kind, place):
    with pytest.raises(mw.GrammarError) as refusal:
        make()
    for error in [refusal.value, pickle.loads(pickle.dumps(refusal.value))]:
        assert isinstance(error, ValueError)
        assert (error.kind, error.place) == (kind, place)
        assert error.cause in str(error)
        assert place is None or f"at {place}: " in str(error)


def test_a_limit_is_named():
    with pytest.raises(mw.LimitError) as refusal:
        Grammar.from_regex("a" * 11, limits=mw.Limits(grammar_bytes=10))
    assert refusal.value.limit == "grammar_bytes"
    deep = {}
    for _ in range(100_000):
        deep = {"not": deep}
    with pytest.raises(mw.LimitError):
        schema(deep)


@pytest.mark.parametrize(
    ("make", "kind", "message"),
    [
        (lambda: schema(True, key_order="sorted"), ValueError, '"declared" or "any"'),
        (lambda: schema(True, whitespace=",:"), ValueError, "whitespace must be"),
        (lambda: schema(True, whitespace=False), ValueError, "whitespace must be"),
        (lambda: schema(True, whitespace=-1), ValueError, "whitespace must be"),
        (lambda: schema(True, limits=mw.Limits(nesting=-1)), ValueError, "nesting must be"),
        (lambda: schema(True, strict=True), TypeError, "'strict' is not a grammar option"),
        (lambda: Grammar.from_choices("yes"), TypeError, "not one string"),
        (lambda: Grammar.sequence(["a"]), TypeError, "must be a Grammar"),
        (lambda: mw.compile(BYTES, DIGIT), TypeError, "a Grammar and a Vocabulary"),
        (Grammar, TypeError, "from_json_schema"),
    ],
)
def test_a_bad_argument_is_named(make, kind, message):
    with pytest.raises(kind, match=message):
        make()


def test_warnings_have_a_place():
    [warning] = schema({"type": "string", "format": "colour"}).warnings()
    assert (warning.place, "colour" in warning.cause) == (mw.Place("/format"), True)


def test_quotes_are_located_in_characters():
    assert YEARS.locate("1985") == mw.Quote("1985", 20, 24)
    assert YEARS.locate("mort") is None


def test_a_compile_lets_other_threads_run():
    text, order = '{"enum": ' + str(list(range(50_000))) + "}", []
    thread = threading.Thread(target=lambda: order.append(schema(text)))
    interval = sys.getswitchinterval()
    # Now only a call that releases the GIL lets this thread go on before that one ends.
    sys.setswitchinterval(1000)
    try:
        thread.start()
        order.append("other")
        thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert order[0] == "other"


def test_precomputing_changes_no_mask():
    lazy, eager = (mw.compile(schema(PAIR), BYTES) for _ in range(2))
    eager.precompute()
    assert eager.matcher().allowed_tokens() == lazy.matcher().allowed_tokens() == [ord("{")]
