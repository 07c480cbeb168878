"""Structured output from the models of `mlx-lm`."""

from __future__ import annotations

import sys
from typing import Any

import mlx.core as mx
import numpy as np
from mlx_lm.models.cache import KVCache, make_prompt_cache, trim_prompt_cache
from mlx_lm.tokenizer_utils import TokenizerWrapper
from numpy.typing import NDArray

from ._bitmask import apply_bitmask
from ._generate import LanguageModel
from ._histories import HistoryProcessor
from ._template import TokenizerTemplate
from ._vocabulary import Vocabulary

__all__ = ["LogitsProcessor", "Model"]

# A long prompt is read in parts, since `mlx-lm`'s models give logits for every token.
_PART_TOKENS = 512
# The logits of this many tokens cost less than a pass of their own.
_FEW_TOKENS = 16


class LogitsProcessor(HistoryProcessor):
    """Keeps the output of `mlx_lm.generate` within a grammar. Pass it in `logits_processors`.

    With the same `max_tokens` as the call's, the output is complete in time. `drop_leading_space`
    defaults to what the tokenizer does when the new tokens are decoded without the prompt.
    """

    def __call__(self, tokens: Any, logits: Any) -> Any:
        logits = mx.array(logits)
        apply_bitmask(logits, self._bitmask(np.array(tokens)[None], logits.shape[-1]))
        return logits


class Model(LanguageModel):
    """What `mlx_lm.load` returns, for `maskwright.generate` and `maskwright.Extractor`."""

    def __init__(self, model: Any, tokenizer: Any) -> None:
        if not isinstance(tokenizer, TokenizerWrapper):
            raise TypeError(
                "pass the model and the tokenizer that mlx_lm.load returns, "
                f"not a {type(model).__name__} and a {type(tokenizer).__name__}"
            )
        # The wrapper cannot be called, and only a call can keep a control token's name as text.
        self.model, self._tokenizer = model, tokenizer._tokenizer
        ends = [token for token in tokenizer.eos_token_ids if 0 <= token < len(self._tokenizer)]
        self.vocabulary = Vocabulary.from_tokenizer(self._tokenizer, ends)
        self.context_tokens = getattr(model.args, "max_position_embeddings", None)
        has_template = self._tokenizer.chat_template is not None
        self.chat_template = TokenizerTemplate(self._tokenizer) if has_template else None
        # A sliding window or a recurrent state cannot always be cut.
        self._can_forget = all(type(layer) is KVCache for layer in make_prompt_cache(model))

    def prompt(self, text: str) -> list[int]:
        """`text` as a user's message. A control token's name in it stays text."""
        if self.chat_template is None:
            return list(self._tokenizer(text, split_special_tokens=True).input_ids)
        return self.chat_prompt(text)

    def new_context(self) -> Any:
        """An empty attention cache."""
        return make_prompt_cache(self.model)

    def logits(self, context: Any, tokens: list[int]) -> NDArray[np.float32]:
        """One forward pass over `tokens`."""
        logits: NDArray[np.float32] = self._read(context, tokens, 1)[0]
        return logits

    def draft_tokens(self, rows: int) -> int:
        """It is 0 for a model whose cache cannot be cut."""
        return sys.maxsize if self._can_forget else 0

    def draft_logits(self, rows: list[tuple[Any, list[int], int]]) -> list[NDArray[np.float32]]:
        """One forward pass for each row."""
        return [self._read(*row) for row in rows]

    def forget(self, context: Any, tokens: int) -> None:
        """Cuts the attention cache."""
        trim_prompt_cache(context, tokens)

    def _read(self, context: Any, tokens: list[int], count: int) -> NDArray[np.float32]:
        # MLX is lazy, so the logits of these parts are never worked out.
        early = len(tokens) - count if len(tokens) - count > _FEW_TOKENS else 0
        for start in range(0, early, _PART_TOKENS):
            self.model(mx.array([tokens[start : min(start + _PART_TOKENS, early)]]), cache=context)
            mx.eval([layer.state for layer in context])
        logits = self.model(mx.array([tokens[early:]]), cache=context)
        return np.array(logits[0, -count:].astype(mx.float32))
