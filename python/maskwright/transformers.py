"""Structured output from the models of Hugging Face's `transformers`."""

from __future__ import annotations

import inspect
import threading
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray

from ._arguments import explained
from ._bans import Bans
from ._bitmask import allocate_bitmask, apply_bitmask
from ._compiled import CompiledGrammar
from ._errors import ArgumentError, BatchError
from ._generate import LanguageModel
from ._histories import Tracker
from ._native import Matcher, fill_bitmasks
from ._template import ChatTemplate, TokenizerTemplate
from ._vocabulary import Vocabulary, _listed

__all__ = ["LogitsProcessor", "Model"]

# Behind any real beam, yet far from overflow at any temperature.
_LAST_RESORT = -1e4


class _Trackers(threading.local):
    """One for each width of logits, since an assistant with another tokenizer has other ids."""

    def __init__(self) -> None:
        self.by_width: dict[int, Tracker] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return _Trackers, ()


class LogitsProcessor(transformers.LogitsProcessor):
    """Keeps the output of `generate` within a grammar, or within one grammar for each prompt.

    With `max_tokens` set to `max_new_tokens`, the output is complete in time. `drop_leading_space`
    defaults to what the tokenizer does when the new tokens are decoded without the prompt.
    """

    supports_continuous_batching = False

    @explained
    def __init__(
        self,
        grammar: CompiledGrammar | Sequence[CompiledGrammar],
        *,
        max_tokens: int | None = None,
        bans: Bans | None = None,
        drop_leading_space: bool | None = None,
    ) -> None:
        grammars = list(grammar) if isinstance(grammar, Sequence) else [grammar]
        if not grammars or not all(isinstance(one, CompiledGrammar) for one in grammars):
            raise TypeError("pass what maskwright.compile returns, or a list of those")
        self._vocabulary = vocabulary = grammars[0].vocabulary
        if any(one.vocabulary is not vocabulary for one in grammars):
            raise ArgumentError("the grammars must be compiled for one Vocabulary")
        drop = vocabulary.drops_leading_space if drop_leading_space is None else drop_leading_space
        self._starts = [one.matcher(max_tokens, bans, drop_leading_space=drop) for one in grammars]
        self._only_end = allocate_bitmask(1, vocabulary)
        vocabulary._native.fill_eos_bitmask(self._only_end, 0)
        self._trackers = _Trackers()

    def reset(self) -> None:
        """Makes the next prompt start a new text, even if it is an earlier one and its output."""
        self._trackers.by_width.clear()

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> Any:
        rows, width = scores.shape
        if rows % len(self._starts):
            raise ArgumentError(f"{len(self._starts)} grammars do not fit a batch of {rows} rows")
        tracker = self._trackers.by_width.setdefault(width, Tracker(self._starts))
        bitmask = self._bitmask(tracker.matchers(input_ids.cpu().numpy().astype(np.int64)))
        # Prompt lookup passes the same scores again, and `output_logits` keeps them.
        scores = scores.clone(memory_format=torch.contiguous_format)
        apply_bitmask(scores, bitmask)
        for row in scores.amax(dim=1).isneginf().nonzero().flatten().tolist():
            if (bitmask[row] != self._only_end).any():
                warnings.warn(
                    "other logits processors ruled out all that the grammar allows, "
                    "so the grammar overrules them",
                    stacklevel=2,
                )
            apply_bitmask(scores[row].fill_(_LAST_RESORT), bitmask[row])
        return scores

    def _bitmask(self, matchers: list[Matcher | None]) -> NDArray[np.int32]:
        bitmask = allocate_bitmask(len(matchers), self._vocabulary)
        try:
            fill_bitmasks(matchers, bitmask)
        except BatchError as batch:
            raise next(iter(batch.errors.values())) from None
        # A beam of probability 0, a refused draft or a stopped row is off the grammar. Nothing that
        # follows it is used, but sampling needs some token.
        bitmask[[row for row, matcher in enumerate(matchers) if matcher is None]] = self._only_end
        return bitmask


class Model(LanguageModel):
    """A causal model and its tokenizer, for `maskwright.generate` and `maskwright.Extractor`."""

    def __init__(self, model: Any, tokenizer: Any) -> None:
        if not hasattr(model, "generation_config") or not hasattr(tokenizer, "chat_template"):
            raise TypeError(
                "pass what AutoModelForCausalLM.from_pretrained and AutoTokenizer.from_pretrained "
                f"return, not a {type(model).__name__} and a {type(tokenizer).__name__}"
            )
        self.model, self.tokenizer = model, tokenizer
        # A config may list ids that the tokenizer lacks, and no mask allows those.
        eos = _listed(model.generation_config.eos_token_id)
        known = [token for token in eos if 0 <= token < len(tokenizer)]
        self.vocabulary = Vocabulary.from_tokenizer(tokenizer, known)
        config = model.config.get_text_config()
        self.context_tokens = getattr(config, "max_position_embeddings", None)
        # transformers renamed this argument within version 5.
        parameters = inspect.signature(model.forward).parameters
        self._cache_name = "cache" if "cache" in parameters else "past_key_values"

    @property
    def chat_template(self) -> ChatTemplate | None:
        """The tokenizer's template."""
        return None if self.tokenizer.chat_template is None else TokenizerTemplate(self.tokenizer)

    def prompt(self, text: str) -> list[int]:
        """`text` as a user's message. A control token's name in it stays text."""
        if self.chat_template is None:
            return list(self.tokenizer(text, split_special_tokens=True).input_ids)
        return self.chat_prompt(text)

    def new_context(self) -> Any:
        """An empty attention cache."""
        return transformers.DynamicCache(config=self.model.config)

    def logits(self, context: Any, tokens: list[int]) -> torch.Tensor:
        """One forward pass over `tokens`."""
        with torch.inference_mode():
            ids = torch.tensor([tokens], device=self.model.device)
            output = self.model(
                ids, use_cache=True, logits_to_keep=1, **{self._cache_name: context}
            )
        last: torch.Tensor = output.logits[0, -1]
        return last.to("cpu", torch.float32)
