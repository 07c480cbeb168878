"""A model's chat template."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any


class ChatTemplate(ABC):
    """How a model's conversations are written and tokenised: a `LanguageModel.chat_template`."""

    response_template: Mapping[str, Any] | None = None
    """Hugging Face's description of the model's replies, if it has one."""

    @staticmethod
    def from_tokenizer(tokenizer: Any) -> ChatTemplate:
        """The template of one of `transformers`' tokenizers."""
        return TokenizerTemplate(tokenizer)

    @abstractmethod
    def render(self, variables: dict[str, Any]) -> str:
        """The text that the template writes.

        `variables` has `messages`, `add_generation_prompt`, `enable_thinking`, `thinking` and
        perhaps `tools`, as Hugging Face's templates read them.
        """

    @abstractmethod
    def encode(self, text: str, reads_controls: bool) -> list[int]:
        """The tokens of `text`, with none added.

        A control token's name is that token only if `reads_controls`.
        """


class TokenizerTemplate(ChatTemplate):
    """The template of one of `transformers`' tokenizers."""

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        self.response_template = getattr(tokenizer, "response_template", None)

    def render(self, variables: dict[str, Any]) -> str:
        rest = {name: value for name, value in variables.items() if name != "messages"}
        return str(
            self._tokenizer.apply_chat_template(variables["messages"], tokenize=False, **rest)
        )

    def encode(self, text: str, reads_controls: bool) -> list[int]:
        options = {"add_special_tokens": False, "split_special_tokens": not reads_controls}
        return list(self._tokenizer(text, **options).input_ids)


def template_of(model: object) -> ChatTemplate | None:
    """A model may well keep a template's source under this name, which is of no use here."""
    template = getattr(model, "chat_template", None)
    return template if isinstance(template, ChatTemplate) else None
