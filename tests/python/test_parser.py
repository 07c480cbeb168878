"""Reading an output back."""

import copy
import json
import pickle

import numpy as np
import pytest

import maskwright as mw
from helpers import AB, BYTES, EOS

TOOLS = [{"name": "book", "parameters": {"properties": {"nights": {"type": "integer"}}}}]


def parser_for(grammar, **options):
    return mw.compile(grammar, BYTES).parser(**options)


def test_events_have_pointers_and_spans():
    parser = parser_for(mw.Grammar.from_json_schema({"type": "object"}))
    assert parser.value() is None
    assert [event.kind for event in parser.feed(list(b'{"k":["'))] == ["value_begin"] * 3
    (delta,) = parser.feed(AB)
    assert (delta.kind, delta.text, delta.pointer) == ("string_delta", "ab", "/k/0")
    assert (delta.value_type, delta.call) == ("string", None)
    assert (delta.bytes, delta.tokens) == ((7, 9), (7, 8))
    assert repr(delta) == "Event('string_delta', 'ab', pointer='/k/0', bytes=(7, 9))"
    assert (parser.value(), parser.json()) == ({"k": ["ab"]}, '{"k":["ab"]}')

    parser.rollback()
    assert parser.feed(np.int64(AB)) == [delta]
    parser.feed(np.array([*b'",123456789012345678901234567890]}', EOS]))
    assert parser.value() == {"k": ["ab", 123456789012345678901234567890]}
    assert parser.is_finished()


def test_a_turn_streams_and_ends_as_a_message():
    parser = parser_for(mw.Grammar.from_tools(TOOLS, "qwen3-coder", reasoning="optional"))
    text = (
        "<think>Hm</think>Sure é<tool_call>\n<function=book>\n<parameter=nights>\n7\n</parameter>\n"
        "<parameter=room>\n7\n</parameter>\n</function>\n</tool_call>"
    )
    events = [event for byte in text.encode() for event in parser.feed_text(bytes([byte]))]
    events += parser.finish()
    arguments = "".join(event.json for event in events if event.call == 0)
    assert json.loads(arguments) == parser.value() == {"nights": 7, "room": "7"}
    function = {"name": "book", "arguments": arguments}
    assert parser.message() == {
        "role": "assistant",
        "content": "Sure é",
        "reasoning": "Hm",
        "tool_calls": [{"id": "call00000", "type": "function", "function": function}],
    }
    assert parser.text() == text.encode()


def test_captures():
    parser = parser_for(mw.Grammar.from_regex(r"é(?P<word>[a-z]+)"), stop_token_ids=[ord("z")])
    parser.feed([*"é".encode(), AB, ord("z")])
    assert parser.captures() == [mw.Capture("word", "ab", (2, 4), (2, 3))]


def test_refused_text_has_its_offset_and_the_events_before_it():
    parser = parser_for(mw.Grammar.from_json_schema({"items": {"type": "string"}}))
    with pytest.raises(mw.RefusedError, match="at byte 5") as raised:
        parser.feed_text('["a",1]')
    assert raised.value.offset == 5
    assert "".join(event.json for event in raised.value.events) == '["a"'
    assert pickle.loads(pickle.dumps(raised.value)).offset == 5
    fork = copy.deepcopy(parser)
    assert "".join(event.json for event in parser.feed_text('"b"]')) == ',"b"]'
    assert (parser.value(), fork.value()) == (["a", "b"], ["a"])
    with pytest.raises(mw.RefusedError, match="to end"):
        fork.finish()


def test_a_wrong_argument_says_what_to_pass():
    parser = parser_for(mw.Grammar.from_regex("a*"))
    with pytest.raises(TypeError, match="pass a text to feed_text"):
        parser.feed(b"a")
    with pytest.raises(TypeError, match="pass token ids to feed"):
        parser.feed_text([97])
    with pytest.raises(mw.ArgumentError, match="cannot roll back 1"):
        parser.rollback()
