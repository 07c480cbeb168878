"""Maskwright against XGrammar, on all that the servers build for tool requests."""

import functools
import json
import random
from collections import Counter

import builders
import comparison
import pytest

import maskwright

WALKS = 2
# These leave every tool request without a constraint, so there is nothing to compare.
UNCONSTRAINED = {
    "vllm": "dots gemma4 hf inkling k2_horizon minimax_m3 muse muse_glimmer musespark poolside_v1",
    "sglang": "hunyuan muse spark25",
}
PARSERS = [("vllm", name) for name in builders.VLLM_PARSERS]
PARSERS += [("sglang", name) for name in builders.SGLANG_PARSERS]

# Many parsers build the same constraints.
compare = functools.cache(comparison.compare)


@pytest.mark.parametrize(("server", "name"), PARSERS)
def test_the_engines_differ_only_as_documented(server, name):
    build = builders.from_vllm if server == "vllm" else builders.from_sglang
    constraints, total = sorted(set(build(name))), Counter()
    for kind, text in constraints:
        counts, faults = compare(kind, text, WALKS)
        assert not faults, f"{faults[:5]} under {text}"
        total += counts
    if name in UNCONSTRAINED[server].split():
        assert not constraints
    else:
        assert total["finished walks"], total


@pytest.mark.parametrize(
    ("content", "changed"),
    [
        ({"type": "any_text"}, {"type": "regex", "pattern": "(?s).*"}),
        ({"type": "regex", "pattern": r"[^<]*<\|sep\|>"}, {"type": "regex", "pattern": "[^<]*"}),
        ({"type": "any_text", "excludes": ["km"]}, {"type": "any_text"}),
    ],
)
def test_a_wrong_mask_is_found(content, changed):
    def tag(content):
        call = {"type": "tag", "begin": "<|sep|>", "content": content, "end": "<|end|>"}
        return json.dumps({"type": "structural_tag", "format": call})

    wrong = maskwright.Grammar.from_structural_tag(tag(changed))
    pair = comparison.Pair("structural_tag", tag(content), markers_are_controls=True)
    pair.ours, faults = maskwright.compile(wrong, pair.vocabulary), []
    pair.walk(random.Random(0), Counter(), faults)
    assert faults
