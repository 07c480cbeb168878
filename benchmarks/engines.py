"""Each engine's Python package behind one interface, by the quickest calls that it offers."""

import functools
import os
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
import tiktoken
from numpy.typing import NDArray


class Request(NamedTuple):
    fill: Callable[[], object]
    accept: Callable[[int], object]
    # For an engine whose masks leave out end-of-sequence.
    is_complete: Callable[[], bool] | None = None


class Engine(Protocol):
    def compile(self, schema: str) -> Callable[[], Request]:
        """Returns the function that begins a request. Raises if the schema is refused."""


Bitmask = NDArray[np.int32]


def texts_by_id(encoding: tiktoken.Encoding) -> dict[int, bytes]:
    return {encoding.encode_single_token(text): text for text in encoding.token_byte_values()}


class Maskwright:
    def __init__(
        self, encoding: tiktoken.Encoding, bitmask: Bitmask, ranks: str, *, precompute: bool = False
    ) -> None:
        import maskwright

        self.module, self.bitmask, self.precompute = maskwright, bitmask, precompute
        self.vocabulary = maskwright.Vocabulary.from_file(ranks, eos_token_ids=[encoding.eot_token])
        self.vocabulary.prepare()

    def compile(self, schema: str) -> Callable[[], Request]:
        compiled = self.module.compile(
            self.module.Grammar.from_json_schema(schema), self.vocabulary
        )
        if self.precompute:
            compiled.precompute()

        def start() -> Request:
            matcher = compiled.matcher()
            fill = functools.partial(matcher.fill_bitmask, self.bitmask, 0)
            return Request(fill, matcher.accept_token)

        return start


class Llguidance:
    def __init__(self, encoding: tiktoken.Encoding, bitmask: Bitmask, _: str) -> None:
        import llguidance
        import llguidance.tiktoken

        self.matcher, self.row = llguidance.LLMatcher, (bitmask.ctypes.data, bitmask.nbytes)
        self.tokenizer = llguidance.tiktoken.lltokenizer_from_encoding(encoding)

    def compile(self, schema: str) -> Callable[[], Request]:
        grammar = self.matcher.grammar_from_json_schema(schema)
        matcher = self.matcher(self.tokenizer, grammar, log_level=0)
        if matcher.is_error():
            raise ValueError(matcher.get_error())

        # A copy would not share the lexer's states with the next request, as a reset does.
        def start() -> Request:
            matcher.reset()
            fill = functools.partial(matcher.unsafe_compute_mask_ptr, *self.row)
            return Request(fill, matcher.consume_token)

        return start


class Xgrammar:
    def __init__(self, encoding: tiktoken.Encoding, bitmask: Bitmask, _: str) -> None:
        import torch
        import xgrammar

        texts = texts_by_id(encoding)
        tokens = [texts.get(token, b"") for token in range(encoding.n_vocab)]
        info = xgrammar.TokenizerInfo(tokens, stop_token_ids=[encoding.eot_token])
        self.compiler = xgrammar.GrammarCompiler(info, max_threads=1)
        self.matcher, self.bitmask = xgrammar.GrammarMatcher, torch.from_numpy(bitmask)

    def compile(self, schema: str) -> Callable[[], Request]:
        # Its strict mode closes objects, which the specification leaves open.
        compiled = self.compiler.compile_json_schema(schema, strict_mode=False)

        def start() -> Request:
            matcher = self.matcher(compiled)
            fill = functools.partial(matcher.fill_next_token_bitmask, self.bitmask)
            return Request(fill, matcher.accept_token)

        return start


class Glrmask:
    def __init__(self, encoding: tiktoken.Encoding, bitmask: Bitmask, _: str) -> None:
        os.environ.update(RAYON_NUM_THREADS="1", GLRMASK_COMPILE_THREADS="1")
        import glrmask

        self.module, self.row = glrmask, bitmask[0]
        self.vocabulary = glrmask.Vocab.from_id_to_bytes(texts_by_id(encoding))

    def compile(self, schema: str) -> Callable[[], Request]:
        grammar = self.module.Grammar.from_json_schema(schema)
        precomputed = self.module.MaskStrategy.FAST_MASKS
        compiled = grammar.compile(self.vocabulary, mask_strategy=precomputed)

        def start() -> Request:
            state = compiled.start()
            fill = functools.partial(state.fill_mask, self.row)
            return Request(fill, state.commit_token, state.is_accepting)

        return start


class Outlines:
    def __init__(self, encoding: tiktoken.Encoding, bitmask: Bitmask, _: str) -> None:
        import outlines_core

        self.module, self.row = outlines_core, (bitmask.ctypes.data, bitmask.size, bitmask.itemsize)
        ids = {text: [token] for token, text in texts_by_id(encoding).items()}
        self.vocabulary = outlines_core.Vocabulary(encoding.eot_token, ids)

    def compile(self, schema: str) -> Callable[[], Request]:
        regex = self.module.json_schema.build_regex_from_schema(schema)
        index = self.module.Index(regex, self.vocabulary)

        def start() -> Request:
            guide = self.module.Guide(index)
            fill = functools.partial(guide.write_mask_into, *self.row)
            return Request(fill, functools.partial(guide.advance, return_tokens=False))

        return start


ENGINES: dict[str, Callable[[tiktoken.Encoding, Any, str], Engine]] = {
    "maskwright": Maskwright,
    "maskwright precomputed": functools.partial(Maskwright, precompute=True),
    "llguidance": Llguidance,
    "xgrammar": Xgrammar,
    "glrmask": Glrmask,
    "outlines-core": Outlines,
}
