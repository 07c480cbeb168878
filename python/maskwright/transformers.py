"""Structured output from the models of Hugging Face's `transformers`."""

from __future__ import annotations

import copy
import inspect
import sys
import warnings
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import torch
import transformers
from transformers.generation.candidate_generator import CandidateGenerator

from . import _caches
from ._arguments import explained
from ._bitmask import Array, apply_bitmask
from ._errors import ArgumentError
from ._generate import LanguageModel
from ._histories import HistoryProcessor
from ._native import Drafter, Matcher
from ._template import ChatTemplate, TokenizerTemplate
from ._vocabulary import Vocabulary, _listed

__all__ = ["LogitsProcessor", "Model", "assisted_generate"]

# Behind any real beam, yet far from overflow at any temperature.
_LAST_RESORT = -1e4


class LogitsProcessor(HistoryProcessor, transformers.LogitsProcessor):
    """Keeps the output of `generate` within a grammar, or within one grammar for each prompt.

    With `max_tokens` set to `max_new_tokens`, the output is complete in time. `drop_leading_space`
    defaults to what the tokenizer does when the new tokens are decoded without the prompt.
    """

    supports_continuous_batching = False

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> Any:
        width = scores.shape[1]
        bitmask = self._bitmask(input_ids.cpu().numpy(), width)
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


class _Candidates(CandidateGenerator):
    """The drafts of one call of `generate`."""

    def __init__(self, matcher: Matcher, drafter: Drafter, prompt: list[int], length: int) -> None:
        self.matcher, self.drafts = matcher, drafter.start(matcher, prompt)
        self.start, self.max_length, self.is_lost = len(prompt), length, False
        self.num_drafting_tokens = drafter.max_tokens

    def get_candidates(self, input_ids: Any, **_: Any) -> Any:
        room = 0 if self.is_lost else max(self.max_length - input_ids.shape[1] - 1, 0)
        draft = input_ids.new_tensor([self.drafts.propose(self.matcher, room)])
        return torch.cat([input_ids, draft], dim=1), None

    def update_candidate_strategy(self, input_ids: Any, scores: Any, num_matches: int) -> None:
        new = input_ids[0, self.start + self.matcher.accepted_tokens() :].tolist()
        # A later processor can lead the text off the grammar.
        self.is_lost = self.is_lost or self.matcher.count_allowed(new) < len(new)
        for token in () if self.is_lost else new:
            self.matcher.accept_token(token)
        if self.matcher.is_finished():
            self.drafts.learn(self.matcher)


@explained
def assisted_generate(
    model: Any, processor: LogitsProcessor, drafter: Drafter, **arguments: Any
) -> Any:
    """`model.generate(**arguments)` under `processor`, with the drafts of `drafter`.

    It is `transformers`' assisted decoding, which takes one prompt and no beams.
    """
    if not isinstance(model, transformers.GenerationMixin):
        raise TypeError(f"pass the transformers model itself, not a {type(model).__name__}")
    if (arguments.get("num_beams") or 1) > 1:
        raise ArgumentError("assisted decoding takes no beams")
    for name in ("assistant_model", "prompt_lookup_num_tokens", "assistant_early_exit", "use_mtp"):
        if arguments.get(name):
            raise ArgumentError(f"{name} chooses other drafts, so it cannot go with a drafter")

    def candidates(generation_config: Any, input_ids: Any, **_: Any) -> _Candidates:
        matcher, prompt = processor._starts[0].fork(), input_ids[0].tolist()
        return _Candidates(matcher, drafter, prompt, generation_config.max_length)

    # `generate` takes no source of drafts, so a copy that shares the weights is given one.
    assisted: Any = copy.copy(model)
    assisted._get_candidate_generator = candidates
    arguments["logits_processor"] = [*(arguments.get("logits_processor") or ()), processor]
    return type(assisted).generate(assisted, **arguments | {"prompt_lookup_num_tokens": 1})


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
        self._takes_positions = {"position_ids", "attention_mask"} <= parameters.keys()

    @cached_property
    def _is_plain(self) -> bool:
        return _caches.is_plain(Model.new_context(self))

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
        return self._forward(context, 1, torch.tensor([tokens]))[0, -1]

    def batch_logits(self, rows: list[tuple[Any, list[int]]]) -> Iterable[Array | Exception]:
        """One forward pass for all the rows, unless the model has states of another kind."""
        if not self._is_plain or self._replaces("logits", "new_context"):
            return super().batch_logits(rows)
        return [logits[0] for logits in self.draft_logits([(*row, 1) for row in rows])]

    def draft_tokens(self, rows: int) -> int:
        """It is 0 for recurrent states, or in a subclass that has its own way to the logits."""
        if not self._is_plain or self._replaces("logits", "batch_logits", "new_context"):
            return 0
        if rows == 1 or not self._takes_positions:
            return sys.maxsize
        # Rows are padded to the longest draft.
        return max(self._spare_tokens() // rows - 1, 0)

    def draft_logits(self, rows: list[tuple[Any, list[int], int]]) -> list[torch.Tensor]:
        """One forward pass for all the rows, or several if that saves much padding."""
        lengths = [len(tokens) for _, tokens, _ in rows]
        groups = [[row] for row in range(len(rows))]
        if self._takes_positions:
            groups = _caches.groups(lengths, self._spare_tokens())
        logits: dict[int, torch.Tensor] = {}
        for group in groups:
            logits.update(zip(group, self._pass([rows[row] for row in group]), strict=True))
        return [logits[row] for row in range(len(rows))]

    def forget(self, context: Any, tokens: int) -> None:
        """Cuts the attention cache."""
        context.crop(-tokens)

    def copy_context(self, context: Any) -> Any:
        """A cache that shares the tensors, which a pass never changes in place."""
        if not self._takes_positions or not self.draft_tokens(1):
            return None
        twin = copy.copy(context)
        twin.layers = [copy.copy(layer) for layer in context.layers]
        return twin

    def tree_logits(
        self, context: Any, tokens: list[int], parents: list[int | None], count: int
    ) -> torch.Tensor | None:
        """One pass, whose mask shows each token only those that lead to it."""
        twin = self.copy_context(context)
        takes_masks = self.model.config._attn_implementation in ("eager", "sdpa")
        if twin is None or not takes_masks or any(layer.is_sliding for layer in twin.layers):
            return None
        sees, past = torch.eye(len(tokens), dtype=torch.bool), twin.get_seq_length()
        for token, parent in enumerate(parents):
            if parent is not None:
                sees[token] |= sees[parent]
        mask = torch.zeros((1, 1, len(tokens), past + len(tokens)), dtype=self.model.dtype)
        mask[0, 0, :, past:].masked_fill_(~sees, torch.finfo(mask.dtype).min)
        inputs = {"attention_mask": mask, "position_ids": (past - 1 + sees.sum(dim=1))[None]}
        return self._forward(twin, count, torch.tensor([tokens]), **inputs)[0]

    def _spare_tokens(self) -> int:
        """About how many tokens cost as much as a few more passes over the weights."""
        return 32 if self.model.device.type == "cpu" else 512

    def _pass(self, rows: list[tuple[Any, list[int], int]]) -> list[torch.Tensor]:
        contexts, tokens, counts = zip(*rows, strict=True)
        for context in contexts:
            _caches.keep_next_pass(context)
        if len(rows) == 1:
            return [self._forward(contexts[0], counts[0], torch.tensor(tokens))[0]]
        with torch.inference_mode():
            batch = _caches.Batch(contexts, tokens, self.new_context())
            first = min(end - count for end, count in zip(batch.ends, counts, strict=True))
            logits = self._forward(batch.stacked, batch.width - first, **batch.inputs())
            batch.unstack()
        ends = [end - first for end in batch.ends]
        return [logits[row, end - counts[row] : end] for row, end in enumerate(ends)]

    def _forward(
        self, cache: Any, kept: int, input_ids: torch.Tensor, **inputs: torch.Tensor
    ) -> torch.Tensor:
        """The logits of the last `kept` positions."""
        device = self.model.device
        given = {name: it.to(device) for name, it in inputs.items()} | {self._cache_name: cache}
        with torch.inference_mode():
            output = self.model(input_ids.to(device), use_cache=True, logits_to_keep=kept, **given)
        logits: torch.Tensor = output.logits[:, -kept:]
        return logits.to("cpu", torch.float32)

    def _replaces(self, *methods: str) -> bool:
        """Whether a subclass has its own, which our passes must not go around."""
        own = (getattr(getattr(self, name), "__func__", None) for name in methods)
        return any(it is not vars(Model)[name] for it, name in zip(own, methods, strict=True))
