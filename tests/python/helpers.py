"""A small vocabulary, and ways to ask a grammar about whole texts."""

from pathlib import Path

import numpy as np

import maskwright as mw

ROOT = Path(__file__).parents[2]
VOCABULARIES = ROOT / "target" / "vocabularies"
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

# Token `b` is byte `b`.
BYTES = mw.Vocabulary([*(bytes([b]) for b in range(256)), "<eos>", "<call>", b"ab", None], 256)
EOS, CALL, AB, UNUSED = range(256, 260)


def matcher_for(regex, **options):
    return mw.compile(mw.Grammar.from_regex(regex), BYTES).matcher(**options)


def accepts(grammar, text, **options):
    """Whether `text`, a string or token ids, is a whole text of the grammar."""
    matcher = mw.compile(grammar, BYTES).matcher(**options)
    tokens = [*(text.encode() if isinstance(text, str) else text), EOS]
    return matcher.count_allowed(tokens) == len(tokens)


def bits(bitmask):
    """A bool for each token, read without the package."""
    as_bytes = np.ascontiguousarray(bitmask).astype("<i4").view(np.uint8)
    return np.unpackbits(as_bytes, axis=-1, bitorder="little").astype(bool)


def allowed(row):
    return np.flatnonzero(bits(row)).tolist()
