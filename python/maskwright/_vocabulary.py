"""A model's tokens."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any, SupportsIndex, TypeAlias

from ._arguments import explained
from ._errors import VocabularyError
from ._native import Vocabulary as NativeVocabulary
from ._stored import Stored

Encoder: TypeAlias = Callable[[str], Iterable[int]]
EosIds: TypeAlias = int | Iterable[int]

_CONFIG_FILES = ["tokenizer_config.json", "generation_config.json", "config.json"]


def _listed(ids: EosIds | None) -> list[int]:
    if isinstance(ids, Iterable):
        return list(ids)
    return [] if ids is None else [ids]


def _download_tokenizer(model: str, revision: str | None) -> Path:
    """Fetches `tokenizer.json` and the config files beside it, by name: a mirror may list none."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    path = Path(hf_hub_download(model, "tokenizer.json", revision=revision))
    commit = path.parent.name
    for name in _CONFIG_FILES:
        with suppress(EntryNotFoundError):
            hf_hub_download(model, name, revision=commit)
    return path


class _OwnEncoder:
    """Encodes with a private copy of a tokenizer, so that the caller's settings have no effect."""

    def __init__(self, tokenizer_json: str) -> None:
        self.tokenizer_json = tokenizer_json

    @cached_property
    def _encode(self) -> Callable[..., Any] | None:
        try:
            return self._load()
        # `tokenizers` raises a plain Exception for a file that a later version wrote.
        except Exception as error:
            message = f"forced tokens may not be the tokenizer's own, which did not load: {error}"
            warnings.warn(message, RuntimeWarning, stacklevel=1)
            return None

    def _load(self) -> Callable[..., Any]:
        from tokenizers import Tokenizer

        tokenizer: Any = Tokenizer.from_str(self.tokenizer_json)
        # Since tokenizers 1.0, only a compiled tokenizer encodes, and each call has the settings.
        if hasattr(tokenizer, "compile"):
            encode = tokenizer.compile().encode
            return partial(encode, encode_special_tokens=True, padding=None, truncation=None)
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True
        return partial(tokenizer.encode)

    def __call__(self, text: str) -> list[int]:
        """Given no tokens, the engine spells the text itself."""
        return list(self._encode(text, add_special_tokens=False).ids) if self._encode else []


@explained
class Vocabulary(Stored):
    """The bytes of each token, and the end-of-sequence ids.

    Make one for each model and keep it: it holds the tables that all its grammars share.
    """

    __module__ = "maskwright"

    _native: NativeVocabulary
    _encoder: Encoder | None = None

    def __init__(
        self,
        tokens: Iterable[bytes | str | None],
        eos_token_ids: EosIds,
        *,
        drops_leading_space: bool = False,
    ) -> None:
        """`tokens` are in id order: bytes for text, a str to name a control token, or None."""
        eos = _listed(eos_token_ids)
        self._native = NativeVocabulary.from_tokens(tokens, eos, drops_leading_space)

    @classmethod
    def _of(cls, native: NativeVocabulary) -> Vocabulary:
        vocabulary = cls.__new__(cls)
        vocabulary._native = native
        return vocabulary

    @classmethod
    def from_file(
        cls, path: str | os.PathLike[str], eos_token_ids: EosIds | None = None
    ) -> Vocabulary:
        """Reads a `tokenizer.json`, GGUF, SentencePiece or Tekken file, or tiktoken's ranks.

        Without `eos_token_ids`, a GGUF file gives its own. The others take those of the first file
        beside them that names any: `generation_config.json`, `config.json`,
        `tokenizer_config.json`. Failing that, SentencePiece and Tekken files give their own.
        """
        return cls._of(NativeVocabulary.from_file(os.fspath(path), _listed(eos_token_ids)))

    @classmethod
    def from_tokenizer_json(cls, text: str, eos_token_ids: EosIds) -> Vocabulary:
        """Reads the text of a `tokenizer.json`."""
        return cls._of(NativeVocabulary.from_tokenizer_json(text, _listed(eos_token_ids)))

    @classmethod
    def from_tiktoken(
        cls, ranks: str, special_tokens: Mapping[str, int], eos_token_ids: EosIds
    ) -> Vocabulary:
        """Reads tiktoken's ranks. `special_tokens` gives the control tokens' ids."""
        specials, eos = list(special_tokens.items()), _listed(eos_token_ids)
        return cls._of(NativeVocabulary.from_tiktoken(ranks, specials, eos))

    @classmethod
    def from_tokenizer(cls, tokenizer: Any, eos_token_ids: EosIds | None = None) -> Vocabulary:
        """Reads a tokenizer of `transformers` or `tokenizers`, and takes its encoding too.

        `eos_token_ids` defaults to the tokenizer's `eos_token_id`. Some models stop on other ids
        as well: pass `model.generation_config.eos_token_id`.
        """
        backend = getattr(tokenizer, "backend_tokenizer", tokenizer)
        if type(backend).__name__ == "CompiledTokenizer":
            raise VocabularyError(
                "a CompiledTokenizer does not show its decoder: pass the Tokenizer it came from"
            )
        if not hasattr(backend, "to_str"):
            raise VocabularyError(
                f"a {type(tokenizer).__name__} is not backed by the tokenizers library; "
                "list its tokens for Vocabulary(tokens, eos_token_ids) instead"
            )
        eos = _listed(eos_token_ids) or _listed(getattr(tokenizer, "eos_token_id", None))
        if not eos:
            raise VocabularyError("the tokenizer has no eos_token_id: pass eos_token_ids")
        text = backend.to_str()
        vocabulary = cls.from_tokenizer_json(text, eos)
        vocabulary.set_encoder(_OwnEncoder(text))
        return vocabulary

    @classmethod
    def from_pretrained(
        cls,
        model: str | os.PathLike[str],
        eos_token_ids: EosIds | None = None,
        *,
        revision: str | None = None,
    ) -> Vocabulary:
        """Reads the tokenizer of a model's folder, or of a model on the Hugging Face hub.

        It needs `maskwright[hub]`. `eos_token_ids` has the same default as in `from_file`.
        """
        try:
            import huggingface_hub  # noqa: F401
            import tokenizers  # noqa: F401
        except ImportError as error:
            raise ImportError(f"{error}: from_pretrained needs maskwright[hub]") from error
        if os.path.isdir(model):
            path = Path(model, "tokenizer.json")
        else:
            path = _download_tokenizer(os.fspath(model), revision)
        vocabulary = cls.from_file(path, eos_token_ids)
        vocabulary.set_encoder(_OwnEncoder(path.read_text(encoding="utf-8-sig")))
        return vocabulary

    @property
    def size(self) -> int:
        """The number of ids."""
        return self._native.size()

    @property
    def mask_words(self) -> int:
        """The number of 32-bit words in a row of a bitmask."""
        return (self.size + 31) // 32

    @property
    def eos_token_ids(self) -> list[int]:
        """The end-of-sequence ids, in ascending order."""
        return self._native.eos_ids()

    @property
    def drops_leading_space(self) -> bool:
        """Whether the decoder drops the first token's leading space, as SentencePiece's does."""
        return self._native.drops_leading_space()

    def token_bytes(self, token_id: SupportsIndex) -> bytes | None:
        """The bytes of a text token, or None for a control token or an unused id."""
        return self._native.text(token_id)

    def control_tokens(self) -> dict[int, str]:
        """The names of the control tokens, by id."""
        return dict(self._native.controls())

    def set_encoder(self, encode: Encoder) -> None:
        """Makes forced tokens the tokenizer's own. `encode` adds no control token and no space."""
        self._encoder = encode
        self._native.set_encoder(encode)

    def prepare(self) -> None:
        """Builds now the tables that the first request would wait for."""
        self._native.prepare()

    def __len__(self) -> int:
        return self.size

    def __repr__(self) -> str:
        return f"<Vocabulary of {self.size} tokens, eos_token_ids={self.eos_token_ids}>"

    def _save(self) -> dict[str, Any]:
        controls, encoder = self.control_tokens(), self._encoder
        return {
            "tokens": [controls.get(id, self.token_bytes(id)) for id in range(self.size)],
            "eos_token_ids": self.eos_token_ids,
            "drops_leading_space": self.drops_leading_space,
            "encoder": encoder.tokenizer_json if isinstance(encoder, _OwnEncoder) else encoder,
        }

    def _load(self, saved: dict[str, Any]) -> None:
        encoder = saved.pop("encoder")
        Vocabulary.__init__(self, **saved)
        if encoder is not None:
            self.set_encoder(_OwnEncoder(encoder) if isinstance(encoder, str) else encoder)
