"""An installed package at work. It takes the tokenizer of SmolLM2."""

import json
import sys
from pathlib import Path

import numpy as np

import maskwright as mw

package = Path(mw.__file__).parent
assert package.is_relative_to(sys.prefix) and (package / "py.typed").exists()

EOS = 2
ids = json.loads(Path(sys.argv[1]).read_bytes())["model"]["vocab"]
pieces = {token: piece for piece, token in ids.items()}
schema = {
    "type": "object",
    "properties": {
        "roll": {"type": "integer", "minimum": 1, "maximum": 6},
        "fair": {"const": True},
    },
    "required": ["roll", "fair"],
    "additionalProperties": False,
}

vocab = mw.Vocabulary.from_file(sys.argv[1], eos_token_ids=[EOS])
grammar = mw.Grammar.from_json_schema(schema, key_order="any")
matcher = mw.compile(grammar, vocab).matcher(max_tokens=40, bans=mw.Bans(strings=["6"]))
sampler = mw.Sampler(temperature=0.7, top_k=40, top_p=0.9, min_p=0.05, seed=1)

bitmask = np.zeros((2, len(ids) // 32), np.int32)
random = np.random.default_rng(0)
output = []
while EOS not in output:
    matcher.fill_bitmask(bitmask, 1)
    allowed = np.unpackbits(bitmask[1].view(np.uint8), bitorder="little")
    logits = np.where(allowed, random.normal(size=len(ids)), -np.inf).astype(np.float32)
    token = sampler.sample(logits)
    assert sampler.probabilities(logits)[token] > 0
    assert all(map(matcher.fork().accept_token, matcher.forced_tokens()))
    assert matcher.accept_token(token)
    matcher.rollback(1)
    assert matcher.accept_token(token)
    output.append(token)

# Byte-level BPE has stand-ins for JSON's four whitespace characters.
text = "".join(pieces[token] for token in output[:-1]).translate(str.maketrans("ĠĊĉč", " \n\t\r"))
assert json.loads(text) in [{"roll": roll, "fair": True} for roll in range(1, 6)], text

try:
    mw.Grammar.from_regex("(")
except mw.GrammarError as error:
    assert isinstance(error, ValueError)
else:
    raise AssertionError("a bad regex was accepted")
print(" ".join(text.split()))
