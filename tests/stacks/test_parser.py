"""Our parser beside each model's chat template and beside vLLM's parser of the same format."""

import functools
import itertools
import json
import os
import random
import re

import numpy as np
import pytest
from judging import EOS, MODEL
from test_tool_formats import (  # noqa: F401
    CALLS,
    PARSERS,
    THOUGHTS,
    TOOLS,
    WRITERS,
    _harmony_ranks,
    is_valid,
    tokens,
    written_turn,
)
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.entrypoints.openai.parser.harmony_utils import get_encoding
from vllm.parser.parser_manager import ParserManager

import maskwright as mw

WALKS = int(os.environ.get("MASKWRIGHT_WALKS", "12"))
# What a walk likes to write, beside the format's own markers.
WORDS = [*'"{}[],:<>/\\7 \n', "a", " b", "é", "true", "null", "\\n", "city", "book", "</", '":']

# vLLM's parser takes the prompt to have opened the reasoning.
BEGUN = {"minimax-m2"}
# The differences that docs/parsing.md lists. Here vLLM drops the text after the first call.
STOPS_AT_A_CALL = {"hermes", "qwen3-coder", "glm"}
# It misreads the texts in which these have a match.
MISREAD = {
    "gemma4": r"\r",
    "kimi-k3": r"^(?!(.*think<\|sep\|>)?<\|open\|>(response|tools))"
    r"|<\|close\|>response.*<\|open\|>response",
    "minimax-m3": "</mm:think></mm:think>",
}


def calls_of(message):
    functions = [call["function"] for call in message.get("tool_calls", [])]
    return [(it["name"], json.loads(it["arguments"])) for it in functions]


@pytest.mark.parametrize(("format", "template", "is_parallel"), WRITERS)
def test_what_a_template_writes_reads_back_equal(tokens, format, template, is_parallel):  # noqa: F811
    tokenizer, vocabulary = tokens

    @functools.cache
    def compiled(has_begun):
        reasoning = "begun" if has_begun else "optional"
        return mw.compile(mw.Grammar.from_tools(TOOLS, format, reasoning=reasoning), vocabulary)

    for calls in [[call] for call in CALLS] + [CALLS] * is_parallel:
        for thinks in [False, True]:
            text, has_begun = written_turn(tokenizer, template, calls, thinks)
            by_tokens, by_text = compiled(has_begun).parser(), compiled(has_begun).parser()
            by_tokens.feed(tokenizer.encode(text, add_special_tokens=False))
            by_text.feed_text(text)
            for parser in [by_tokens, by_text]:
                parser.finish()
                message = parser.message()
                assert (calls_of(message), message["content"]) == (calls, None), text
                assert (message["reasoning"] or "").strip() == ("Hm" if "Hm" in text else ""), text


def walk(compiled, liked, dice):
    """A parser that has followed a random turn, in random pieces and with rollbacks."""
    matcher, parser = compiled.matcher(max_tokens=dice.randint(50, 90)), compiled.parser()
    bitmask, written = mw.allocate_bitmask(1, compiled.vocabulary), []
    while not matcher.is_finished():
        matcher.fill_bitmask(bitmask)
        allowed = np.unpackbits(bitmask.view(np.uint8), bitorder="little").view(bool)
        choices = liked[allowed[liked]]
        choices = choices if len(choices) and dice.random() < 0.9 else np.flatnonzero(allowed)
        written.append(int(dice.choice(choices)))
        matcher.accept_token(written[-1])
        if dice.random() < 0.3 or matcher.is_finished():
            parser.feed(written[parser.steps() :])
            back = dice.randint(1, min(3, len(written))) if dice.random() < 0.1 else 0
            matcher.rollback(back)
            parser.rollback(back)
            del written[len(written) - back :]
    return parser, written[:-1] if written[-1] == EOS else written


def their_message(format, tokenizer, text, ids):
    thinks, is_harmony = format in BEGUN or text.lstrip().startswith(THOUGHTS), format == "harmony"
    settings = {"enable_thinking": thinks, "thinking": thinks}
    request = ChatCompletionRequest(
        model=MODEL, messages=[], tools=TOOLS, tool_choice="auto", chat_template_kwargs=settings
    )
    kind = ParserManager.get_parser(*PARSERS[format], enable_auto_tools=True, is_harmony=is_harmony)
    ids = get_encoding().encode(text, allowed_special="all") if is_harmony else ids
    parser = kind(tokenizer, request.tools, chat_template_kwargs=settings)
    reasoning, content, calls = parser.parse(text, request, True, ids)
    return reasoning, content, [(it.name, json.loads(it.arguments)) for it in calls or []]


def content_before_a_call(compiled, text):
    events = compiled.parser().feed_text(text)
    before = itertools.takewhile(lambda event: event.kind != "call_begin", events)
    return "".join(event.text for event in before if event.kind == "content")


@pytest.mark.parametrize("format", PARSERS)
def test_a_random_turn_is_the_message_that_vllm_finds(tokens, format):  # noqa: F811
    tokenizer, vocabulary = tokens
    markers = {id: token.content for id, token in tokenizer.added_tokens_decoder.items()}
    markers = {id: name for id, name in markers.items() if id >= tokenizer.vocab_size}
    words = [id for word in WORDS for id in tokenizer.encode(word, add_special_tokens=False)]
    liked, dice = np.array([*words, *markers, EOS]), random.Random(0)
    compared, differences = [], []
    for choice in ["auto", "required"]:
        reasoning = "begun" if format in BEGUN else "optional"
        grammar = mw.Grammar.from_tools(TOOLS, format, tool_choice=choice, reasoning=reasoning)
        compiled = mw.compile(grammar, vocabulary)
        for _ in range(WALKS):
            parser, ids = walk(compiled, liked, dice)
            text, message = parser.text().decode(), parser.message()
            reasoning, content, calls = message["reasoning"], message["content"], calls_of(message)
            assert all(is_valid(name, json.dumps(it)) for name, it in calls), text
            # vLLM acts on a marker also where the grammar has it as text.
            has_marker = any(name in repr((reasoning, content, calls)) for name in markers.values())
            if has_marker or (format in MISREAD and re.search(MISREAD[format], text, re.S)):
                continue
            if calls and format in STOPS_AT_A_CALL:
                content = content_before_a_call(compiled, text)
            *texts, their_calls = their_message(format, tokenizer, text, ids)
            ours, theirs = (
                [(it or "").strip() for it in both] for both in [(reasoning, content), texts]
            )
            if (ours, calls) != (theirs, their_calls):
                differences.append((text, ours, calls, theirs, their_calls))
            compared += calls
    assert compared
    assert differences == []
