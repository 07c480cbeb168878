"""Each argument of each public call, given a value of the wrong type."""

import inspect
import re

import numpy as np
import pytest

import maskwright as mw
from helpers import BYTES
from test_generate import Parrot

GRAMMAR = mw.Grammar.from_regex("a")
COMPILED = mw.compile(GRAMMAR, BYTES)
MODEL = Parrot("a")
OBJECTS = [
    mw.Bans(),
    BYTES,
    COMPILED,
    COMPILED.matcher(),
    mw.CompileCache(),
    mw.Extractor(MODEL),
    GRAMMAR,
    mw.Pattern("a"),
    mw.Quotes("a"),
    mw.Sampler(),
    mw.TextGenerator(GRAMMAR),
]
MAKERS = [mw.Bans, mw.CompileCache, mw.Extractor, mw.Generation, mw.LogitProcessor, mw.Pattern]
MAKERS += [mw.Quotes, mw.Sampler, mw.TextGenerator, mw.Vocabulary, MODEL.chat_prompt]
CALLS = MAKERS + [it for it in map(vars(mw).get, mw.__all__) if inspect.isroutine(it)]
for one in OBJECTS:
    members = [getattr(one, name) for name in dir(one) if not name.startswith("_")]
    CALLS += filter(inspect.isroutine, members)

# A right value for each argument that has no default, by its name or by `call.name`.
RIGHT = {
    **dict.fromkeys(["count", "eos_token_ids", "rows", "seed", "token_id"], 1),
    **dict.fromkeys(["document", "marker", "messages", "name", "pattern", "regex"], "a"),
    **dict.fromkeys(["data", "first", "second"], b"a"),
    **dict.fromkeys(["draft", "grammars", "parents", "spans", "tools"], ()),
    **dict.fromkeys(["grammar", "other"], GRAMMAR),
    **dict.fromkeys(["schema", "tag", "text"], "true"),
    **dict.fromkeys(["generate.grammar", "Generation.grammar"], COMPILED),
    **dict.fromkeys(["from_gbnf.grammar", "from_lark.grammar", "path", "ranks", "prompt"], "a"),
    "bitmask": mw.allocate_bitmask(1, BYTES),
    **dict.fromkeys(["choices", "documents", "labels", "texts"], ("a",)),
    "encode": list,
    "format": "hermes",
    "generations": [mw.Generation(COMPILED, [0])],
    "kind": "regex",
    "logits": np.zeros((1, BYTES.size), np.float32),
    "matcher": COMPILED.matcher(),
    "matchers": [None],
    "max_size": 9,
    "model": MODEL,
    "quotes": mw.Quotes("a"),
    "samplers": [mw.Sampler()],
    "special_tokens": {},
    "tokens": (),
    "type": int,
    "vocabulary": BYTES,
    "Generation.prompt": [0],
    "shrink.still_fails": bool,
    "shrink.text": "a",
    "Vocabulary.tokens": [b"a", "<eos>"],
}
# These take any value, only store it, or would look for it on the hub.
UNCHECKED = [
    "extract.type",
    "extract_from.type",
    "describe_fields.type",
    "from_type.type",
    "stream.type",
    "set_encoder.encode",
    "from_pretrained",
    "from_tokenizer.",
]
UNCHECKED += ["Bans.ignore_case", "Bans.limits", "Extractor.system"]


class Wrong:
    pass


def cases():
    for call in CALLS:
        parameters = inspect.signature(call).parameters.values()
        parameters = [it for it in parameters if it.kind is not it.VAR_KEYWORD]
        required = [it.name for it in parameters if it.default is it.empty]
        for name in (it.name for it in parameters):
            if not f"{call.__name__}.{name}".startswith(tuple(UNCHECKED)):
                yield pytest.param(call, required, name, id=f"{call.__qualname__}.{name}")


@pytest.mark.parametrize(("call", "required", "name"), list(cases()))
def test_the_error_says_what_to_pass(call, required, name):
    others = [it for it in required if it != name]
    right = {it: RIGHT.get(f"{call.__name__}.{it}", RIGHT.get(it)) for it in others}
    with pytest.raises((TypeError, mw.Error)) as raised:
        call(**right, **{name: Wrong()})
    assert re.search(r"must be .*a Wrong|a Wrong has no JSON form", str(raised.value))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (
            lambda: mw.generate(MODEL, GRAMMAR, "a"),
            r"grammar must be a CompiledGrammar \(from maskwright.compile",
        ),
        (
            lambda: mw.generate(MODEL, COMPILED, {"role": "user"}),
            "str, a list of dicts or a list of integers",
        ),
        (lambda: mw.generate(MODEL, COMPILED, ["Hello"]), r"prompt\[0\] must be"),
        (lambda: mw.generate(MODEL, COMPILED, "a", max_tokens="9"), "max_tokens must be an int"),
        (lambda: mw.generate(MODEL, COMPILED, "a", top_p="x"), "top_p must be a number, not a str"),
        (lambda: mw.generate(MODEL, COMPILED, "a", max_new_tokens=9), "they are max_tokens, "),
        (lambda: mw.Generation(COMPILED, [{"role": "user"}]), r"prompt\[0\] must be an integer"),
        (lambda: mw.Extractor("gpt2"), r"maskwright.transformers.Model\(model, tokenizer\)"),
        (lambda: mw.Grammar.from_regex("a", limits={}), "limits must be a Limits or None"),
        (lambda: mw.Grammar.any_json(formats={"a": 1}), r"formats\['a'\] must be str or a Quotes"),
        (lambda: COMPILED.matcher().count_allowed("a"), "must be a list of integers, not a str"),
    ],
)
def test_the_usual_slips(call, words):
    with pytest.raises(TypeError, match=words):
        call()


def test_an_error_of_the_callers_own_code_is_left_alone():
    with pytest.raises(AttributeError, match="no_such"):
        mw.generate(MODEL, COMPILED, "a", stream=lambda step: step.no_such)
