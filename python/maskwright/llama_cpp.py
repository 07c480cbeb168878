"""Structured output from the GGUF models of `llama-cpp-python`."""

from __future__ import annotations

import ctypes
import json
import re
import warnings
import weakref
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any, NoReturn

import llama_cpp
import numpy as np
from jinja2.sandbox import ImmutableSandboxedEnvironment
from numpy.typing import NDArray

from ._arguments import explained
from ._bans import Bans
from ._bitmask import apply_bitmask
from ._compiled import CompiledGrammar
from ._errors import ArgumentError, Error, ModelError
from ._generate import LanguageModel
from ._histories import HistoryProcessor
from ._template import ChatTemplate
from ._vocabulary import Vocabulary

__all__ = ["LogitsProcessor", "Model"]

Logits = NDArray[np.float32]


class LogitsProcessor(HistoryProcessor):
    """Keeps the output of a `Llama` within a grammar. Pass it as `logits_processor`.

    With the same `max_tokens` as the call's, the output is complete in time.
    """

    error: Error | None = None
    """Why the latest output that failed was ended early. That output is not valid."""

    @explained
    def __init__(
        self, grammar: CompiledGrammar, *, max_tokens: int | None = None, bans: Bans | None = None
    ) -> None:
        # A `Llama` keeps the leading space of a completion.
        super().__init__(grammar, max_tokens=max_tokens, bans=bans, drop_leading_space=False)

    def __call__(self, input_ids: NDArray[np.intc], scores: Logits) -> Logits:
        scores = np.array(scores, dtype=np.float32)
        try:
            bitmask = self._bitmask(input_ids[None], len(scores))
        # This is a callback from C, which would print an exception and go on with no mask.
        except Error as error:
            self.error, bitmask = error, self._only_end
            warnings.warn(f"the output was ended early: {error}", RuntimeWarning, stacklevel=1)
        apply_bitmask(scores, bitmask)
        return scores

    def __iter__(self) -> Iterator[LogitsProcessor]:
        yield self

    def extend(self, others: Iterable[Any]) -> list[Any]:
        """With `logit_bias`, a `Llama` goes on with what this returns. A list would be lost."""
        return [*others, self]


def _refuse(message: str) -> NoReturn:
    raise ArgumentError(f"the chat template refuses these messages: {message}")


def _to_json(value: object, ensure_ascii: bool = False, **options: Any) -> str:
    return json.dumps(value, ensure_ascii=ensure_ascii, **options)


class _Template(ChatTemplate):
    """Writes what `transformers` would. Older versions of `Llama` escape HTML in a tool's JSON."""

    def __init__(self, llama: Any) -> None:
        self._llama = llama
        options: dict[str, Any] = {"trim_blocks": True, "lstrip_blocks": True}
        jinja = ImmutableSandboxedEnvironment(extensions=["jinja2.ext.loopcontrols"], **options)
        jinja.filters["tojson"] = _to_json
        jinja.globals["raise_exception"] = _refuse
        jinja.globals["strftime_now"] = lambda form: datetime.now().strftime(form)
        for name, token in [("bos_token", llama.token_bos()), ("eos_token", llama.token_eos())]:
            jinja.globals[name] = llama.detokenize([token] * (token >= 0), special=True).decode()
        default = llama.metadata["tokenizer.chat_template"]
        sources = default, llama.metadata.get("tokenizer.chat_template.tool_use", default)
        # `generation` only marks the assistant's text for training.
        plain = (re.sub(r"(\{%-?\s*(?:end)?)generation\b", r"\1with", it) for it in sources)
        self._default, self._for_tools = map(jinja.from_string, plain)

    def render(self, variables: dict[str, Any]) -> str:
        template = self._for_tools if "tools" in variables else self._default
        return template.render({"tools": None} | variables)

    def encode(self, text: str, reads_controls: bool) -> list[int]:
        return list(self._llama.tokenize(text.encode(), add_bos=False, special=reads_controls))


class _Context:
    def __init__(self) -> None:
        self.tokens: list[int] = []
        # The attention cache and its tokens, while another context has the model.
        self.saved: tuple[Any, list[int]] | None = None


class Model(LanguageModel):
    """A `llama_cpp.Llama`, for `maskwright.generate` and `maskwright.Extractor`.

    A `Llama` holds one text, so the rows of a batch take turns. The start that a text shares with
    the one before it is not read again.
    """

    def __init__(self, llama: Any) -> None:
        if not isinstance(llama, llama_cpp.Llama):
            raise TypeError(f"pass a llama_cpp.Llama, not a {type(llama).__name__}")
        self.llama, self.context_tokens = llama, llama.n_ctx()
        tokens = llama_cpp.llama_model_get_vocab(llama.model)
        ends = [id for id in range(llama.n_vocab()) if llama_cpp.llama_vocab_is_eog(tokens, id)]
        self.vocabulary = Vocabulary.from_file(llama.model_path, ends)
        self.vocabulary.set_encoder(lambda text: llama.tokenize(text.encode(), add_bos=False))
        has_template = "tokenizer.chat_template" in llama.metadata
        self.chat_template = _Template(llama) if has_template else None
        self._batch = llama_cpp.llama_batch_init(llama.n_batch, 0, 1)
        weakref.finalize(self, llama_cpp.llama_batch_free, self._batch)
        self._last = weakref.ref(_Context())
        self._can_forget = True

    def prompt(self, text: str) -> list[int]:
        """`text` as a user's message. A control token's name in it stays text."""
        if self.chat_template is None:
            return list(self.llama.tokenize(text.encode()))
        return self.chat_prompt(text)

    def new_context(self) -> Any:
        """A text of no tokens."""
        return _Context()

    def logits(self, context: Any, tokens: list[int]) -> Logits:
        """One forward pass over `tokens`."""
        logits: Logits = self._read(context, tokens, 1)[0]
        return logits

    def draft_tokens(self, rows: int) -> int:
        """It is 0 once the model has shown that it cannot take tokens back."""
        return int(self.llama.n_batch - 1) if self._can_forget else 0

    def draft_logits(self, rows: list[tuple[Any, list[int], int]]) -> list[Logits]:
        """One forward pass for each row."""
        return [self._read(*row) for row in rows]

    def forget(self, context: Any, tokens: int) -> None:
        """The attention cache is cut at the next pass."""
        del context.tokens[len(context.tokens) - tokens :]

    def _read(self, context: _Context, tokens: list[int], count: int) -> Logits:
        llama, text = self.llama, context.tokens + tokens
        if len(text) > llama.n_ctx():
            raise ModelError(f"{len(text)} tokens do not fit in n_ctx, which is {llama.n_ctx()}")
        self._take_turn(context)
        first_wanted, rows = len(text) - count, []
        self._keep_start_of(text[:first_wanted])
        for start in range(llama.n_tokens, len(text), llama.n_batch):
            part = text[start : start + llama.n_batch]
            wanted = range(max(first_wanted - start, 0), len(part))
            self._decode(part, wanted)
            for index in wanted:
                row = llama_cpp.llama_get_logits_ith(llama.ctx, index)
                rows.append(np.ctypeslib.as_array(row, (llama.n_vocab(),)).copy())
        context.tokens = text
        return np.stack(rows)

    def _held(self) -> list[int]:
        """The tokens in the attention cache. The `Llama`'s own calls keep this list too."""
        held: list[int] = self.llama.input_ids[: self.llama.n_tokens].tolist()
        return held

    def _hold(self, start: int, tokens: Sequence[int]) -> None:
        self.llama.n_tokens = end = start + len(tokens)
        self.llama.input_ids[start:end] = tokens

    def _take_turn(self, context: _Context) -> None:
        last, cache = self._last(), self.llama.ctx
        if last is not None and last is not context:
            state = (ctypes.c_uint8 * llama_cpp.llama_state_seq_get_size(cache, 0))()
            llama_cpp.llama_state_seq_get_data(cache, state, len(state), 0)
            last.saved = state, self._held()
        if context.saved is not None:
            (state, tokens), context.saved = context.saved, None
            is_restored = llama_cpp.llama_state_seq_set_data(cache, state, len(state), 0)
            self._hold(0, tokens if is_restored else [])
        self._last = weakref.ref(context)

    def _keep_start_of(self, text: list[int]) -> None:
        pairs = enumerate(zip(self._held(), text, strict=False))
        shortest = min(self.llama.n_tokens, len(text))
        kept = next((at for at, (held, wanted) in pairs if held != wanted), shortest)
        memory = llama_cpp.llama_get_memory(self.llama.ctx)
        # A recurrent state can only be cleared.
        if not llama_cpp.llama_memory_seq_rm(memory, 0, kept, -1):
            llama_cpp.llama_memory_clear(memory, True)
            kept, self._can_forget = 0, False
        self._hold(kept, [])

    def _decode(self, tokens: list[int], wanted: range) -> None:
        batch, start = self._batch, self.llama.n_tokens
        batch.n_tokens = len(tokens)
        for index, token in enumerate(tokens):
            batch.token[index], batch.pos[index] = token, start + index
            batch.n_seq_id[index], batch.seq_id[index][0] = 1, 0
            batch.logits[index] = index in wanted
        if status := llama_cpp.llama_decode(self.llama.ctx, batch):
            raise ModelError(f"llama_decode failed with status {status}")
        self._hold(start, tokens)
