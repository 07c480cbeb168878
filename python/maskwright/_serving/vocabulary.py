"""The tokenizers that servers load, as vocabularies."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from .. import Vocabulary, VocabularyError

Entry = bytes | str | None


def served_vocabulary(tokenizer: Any, logits: int, eos_token_ids: Iterable[int]) -> Vocabulary:
    """The tokens that a model with this many logits can write. Its tokenizer may have more."""
    eos = [token for token in {tokenizer.eos_token_id, *eos_token_ids} if token is not None]
    entries = _entries(tokenizer, eos)[:logits]
    # Padded logits get ids too, so that drafts and stop tokens may name them.
    vocabulary = Vocabulary(entries + [None] * (logits - len(entries)), eos)
    vocabulary.prepare()
    return vocabulary


def _entries(tokenizer: Any, eos: list[int]) -> list[Entry]:
    if hasattr(tokenizer, "backend_tokenizer"):
        # Any one id serves for reading, and the model's own may lie in the padding.
        known = [token for token in eos if token < len(tokenizer)]
        read = Vocabulary.from_tokenizer(tokenizer, known)
        controls = read.control_tokens()
        return [controls.get(token, read.token_bytes(token)) for token in range(read.size)]
    inner: Any = getattr(tokenizer, "tokenizer", None)
    # vLLM holds Mistral's tokenizer itself, and transformers the object that encodes its chats.
    mistral = inner.instruct_tokenizer.tokenizer if hasattr(inner, "instruct_tokenizer") else inner
    if hasattr(mistral, "id_to_piece") and hasattr(mistral, "is_special"):
        return [_mistral_entry(mistral, token) for token in range(mistral.n_words)]
    for encoding in (inner, getattr(tokenizer, "model", None)):
        if hasattr(encoding, "decode_single_token_bytes"):
            return _tiktoken_entries(encoding)
    raise VocabularyError(
        f"a {type(tokenizer).__name__} is not backed by tokenizers, tiktoken or mistral-common"
    )


def _mistral_entry(tokenizer: Any, token: int) -> Entry:
    if tokenizer.is_special(token) or token == tokenizer.unk_id:
        return str(tokenizer.id_to_piece(token))
    if hasattr(tokenizer, "id_to_byte_piece"):
        return bytes(tokenizer.id_to_byte_piece(token))
    piece: str = tokenizer.id_to_piece(token)
    byte = re.fullmatch("<0x([0-9A-F]{2})>", piece)
    return bytes.fromhex(byte[1]) if byte else piece.replace("▁", " ").encode()


def _tiktoken_entries(encoding: Any) -> list[Entry]:
    entries: list[Entry] = [None] * encoding.n_vocab
    for text in encoding.token_byte_values():
        entries[encoding.encode_single_token(text)] = text
    for name in encoding.special_tokens_set:
        entries[encoding.encode(name, allowed_special="all")[0]] = name
    return entries
