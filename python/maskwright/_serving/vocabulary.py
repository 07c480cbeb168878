"""The tokenizers that servers load, as vocabularies."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from .. import Vocabulary, VocabularyError
from .._vocabulary import _OwnEncoder

Entry = bytes | str | None


def served_vocabulary(tokenizer: Any, logits: int, eos_token_ids: Iterable[int]) -> Vocabulary:
    """The tokens that a model with this many logits can write. Its tokenizer may have more.

    The server stops at its tokenizer's end-of-sequence id too, so that must wait for a whole text.
    """
    named = {tokenizer.eos_token_id, *eos_token_ids} - {None}
    eos = [token for token in named if 0 <= token < logits]
    entries = _entries(tokenizer, eos)[:logits]
    # Padded logits get ids too, so that drafts and stop tokens may name them.
    return _prepared(entries + [None] * (logits - len(entries)), eos)


def add_encoder(vocabulary: Vocabulary, tokenizer: Any) -> None:
    """Has drafts spelled as the tokenizer would. For other kinds they are in the fewest tokens."""
    if hasattr(tokenizer, "backend_tokenizer"):
        encode = _OwnEncoder(tokenizer.backend_tokenizer.to_str())
        # The first call loads it, which no step should wait for.
        encode("")
        vocabulary.set_encoder(encode)


def with_controls(vocabulary: Vocabulary, token_ids: Iterable[int]) -> Vocabulary:
    """A vocabulary in which these tokens are control tokens, named by their text."""
    texts = {it: vocabulary.token_bytes(it) for it in token_ids if it in range(vocabulary.size)}
    if not any(texts.values()):
        return vocabulary
    entries = _entries_of(vocabulary)
    for token, text in texts.items():
        if text:
            entries[token] = text.decode(errors="replace")
    return _prepared(entries, vocabulary.eos_token_ids)


def _prepared(entries: list[Entry], eos: list[int]) -> Vocabulary:
    vocabulary = Vocabulary(entries, eos)
    vocabulary.prepare()
    return vocabulary


def _entries_of(vocabulary: Vocabulary) -> list[Entry]:
    controls = vocabulary.control_tokens()
    return [controls.get(token, vocabulary.token_bytes(token)) for token in range(vocabulary.size)]


def _entries(tokenizer: Any, eos: list[int]) -> list[Entry]:
    if hasattr(tokenizer, "backend_tokenizer"):
        # Any one id serves for reading, and the model's own may lie in the padding.
        known = [token for token in eos if token < len(tokenizer)]
        return _entries_of(Vocabulary.from_tokenizer(tokenizer, known))
    inner: Any = getattr(tokenizer, "tokenizer", None)
    # vLLM holds Mistral's tokenizer itself, and transformers the object that encodes its chats.
    mistral = inner.instruct_tokenizer.tokenizer if hasattr(inner, "instruct_tokenizer") else inner
    if hasattr(mistral, "id_to_piece") and hasattr(mistral, "is_special"):
        return [_mistral_entry(mistral, token) for token in range(mistral.n_words)]
    for encoding in (inner, getattr(tokenizer, "model", None)):
        if hasattr(encoding, "decode_single_token_bytes"):
            return _tiktoken_entries(encoding)
    for holder, name in ((tokenizer, "sp_model"), (tokenizer, "sp"), (inner, "sp_model")):
        if hasattr(model := getattr(holder, name, None), "is_byte"):
            return _sentencepiece_entries(tokenizer, model)
    # Both servers ask a tokenizer of any other kind, such as PLaMo's, to describe itself this way.
    if hasattr(tokenizer, "init_xgrammar") and (info := tokenizer.init_xgrammar()[0]) is not None:
        entries: list[Entry] = [text or None for text in info.decoded_vocab]
        for token in tokenizer.all_special_ids:
            entries[token] = tokenizer.convert_ids_to_tokens(token)
        return entries
    raise VocabularyError(
        f"a {type(tokenizer).__name__} is not backed by "
        "tokenizers, tiktoken, sentencepiece or mistral-common"
    )


def _sentencepiece_entries(tokenizer: Any, model: Any) -> list[Entry]:
    """The ids are the wrapper's, which may shift the model's own and add to them."""
    added = getattr(tokenizer, "added_tokens_decoder", {})
    specials = {*tokenizer.all_special_ids, *(token for token in added if added[token].special)}
    # An added token may take a piece's id, so it comes last.
    pieces = {token: piece for piece, token in tokenizer.get_vocab().items()}
    pieces |= {token: str(name) for token, name in added.items()}
    entries: list[Entry] = [None] * (max(pieces) + 1)
    for token, piece in pieces.items():
        own = model.piece_to_id(piece)
        if token in specials:
            entries[token] = piece
        elif model.id_to_piece(own) != piece:
            entries[token] = piece.encode()
        elif model.is_control(own) or model.is_unknown(own):
            entries[token] = piece
        elif not model.is_unused(own):
            entries[token] = _piece_bytes(piece)
    return entries


def _piece_bytes(piece: str) -> bytes:
    byte = re.fullmatch("<0x([0-9A-F]{2})>", piece)
    return bytes.fromhex(byte[1]) if byte else piece.replace("▁", " ").encode()


def _mistral_entry(tokenizer: Any, token: int) -> Entry:
    if tokenizer.is_special(token) or token == tokenizer.unk_id:
        return str(tokenizer.id_to_piece(token))
    if hasattr(tokenizer, "id_to_byte_piece"):
        return bytes(tokenizer.id_to_byte_piece(token))
    return _piece_bytes(tokenizer.id_to_piece(token))


def _tiktoken_entries(encoding: Any) -> list[Entry]:
    entries: list[Entry] = [None] * encoding.n_vocab
    for text in encoding.token_byte_values():
        entries[encoding.encode_single_token(text)] = text
    for name in encoding.special_tokens_set:
        entries[encoding.encode(name, allowed_special="all")[0]] = name
    return entries
