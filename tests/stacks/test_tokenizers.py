"""The tokenizers that servers load besides those of the `tokenizers` library."""

from importlib.resources import files
from pkgutil import resolve_name
from types import SimpleNamespace

import jinja2
import pytest
import tiktoken
import xgrammar
from mistral_common.protocol.instruct.validator import ValidationMode
from mistral_common.tokens.tokenizers.tekken import Tekkenizer
from sentencepiece import SentencePieceProcessor, SentencePieceTrainer
from transformers import MistralCommonBackend, SentencePieceBackend
from vllm.tokenizers.mistral import MistralTokenizer

import maskwright as mw
from maskwright._serving.grammars import Compiler
from maskwright._serving.vocabulary import served_vocabulary

TEXT = 'Zoë said "\U0001f9ea 漢字"\n\tand <0x41> left.'


def text_of(vocabulary, tokens):
    return b"".join(map(vocabulary.token_bytes, tokens)).decode()


@pytest.mark.parametrize(
    ("file", "lead"),
    [("tekken_240911.json", ""), ("mistral_instruct_tokenizer_241114.model.v7", " ")],
)
def test_mistral(file, lead):
    own = MistralCommonBackend(
        str(files("mistral_common") / "data" / file), mode=ValidationMode.test
    )
    for tokenizer in (own, MistralTokenizer(own)):
        vocabulary = served_vocabulary(tokenizer, tokenizer.vocab_size, [])
        assert text_of(vocabulary, own.encode(TEXT, add_special_tokens=False)) == lead + TEXT
        controls = vocabulary.control_tokens()
        assert (controls[0], controls[2], vocabulary.eos_token_ids) == ("<unk>", "</s>", [2])
        assert "[TOOL_CALLS]" in controls.values()


@pytest.mark.parametrize("name", ["base_grammar", "think_grammar", "plain_text_think_grammar"])
def test_the_grammars_of_mistrals_tool_parser(name):
    template = (files("mistral_common") / "guidance/data" / f"{name}.lark.jinja").read_text()
    grammar = jinja2.Template(template).render(
        mode="auto",
        fcall='(<[257]> SAFE_WS? /.+/ <[258]> SAFE_WS? %json {"type": "object"} SAFE_WS?)+',
        json_schema_str='{"type": "array"}',
        begin_think_token="<[259]>",
        end_think_token="<[260]>",
    )
    controls = ["</s>", "[TOOL_CALLS]", "[ARGS]", "[THINK]", "[/THINK]"]
    vocabulary = mw.Vocabulary([bytes([byte]) for byte in range(256)] + controls, 256)
    matcher = Compiler(vocabulary).compile("grammar", grammar, {}).matcher()
    start = [*(b"<think>Hm</think>" if "plain" in name else b""), 257, *b"f", 258]
    assert matcher.count_allowed([*start, *b"{}", 256]) == len(start) + 3
    assert matcher.count_allowed([*start, *b"[]", 256]) == len(start)


def test_tiktoken():
    ranks = {bytes([byte]): byte for byte in range(256)} | {b"an": 256, b"and": 257}
    specials = {"<|end|>": 300, "<|call|>": 301}
    encoding = tiktoken.Encoding(
        "t", pat_str=r"\w+|\W", mergeable_ranks=ranks, special_tokens=specials
    )
    vocabulary = served_vocabulary(SimpleNamespace(model=encoding, eos_token_id=300), 320, [301])
    assert text_of(vocabulary, encoding.encode(TEXT)) == TEXT
    assert vocabulary.control_tokens() == {300: "<|end|>", 301: "<|call|>"}
    assert (vocabulary.size, vocabulary.token_bytes(299)) == (320, None)


@pytest.fixture(scope="module")
def sentencepiece_file(tmp_path_factory):
    """A small model with byte fallback, and the control pieces of Ergo's models."""
    prefix = tmp_path_factory.mktemp("sentencepiece") / "tokenizer"
    SentencePieceTrainer.train(
        sentence_iterator=iter(["she said so and left", "and so he said"]),
        model_prefix=prefix,
        vocab_size=300,
        hard_vocab_limit=False,
        byte_fallback=True,
        pad_id=3,
        control_symbols=[f"<ctrl{number}>" for number in (*range(10), 100)],
        user_defined_symbols=["<think>"],
        normalization_rule_name="identity",
        minloglevel=2,
    )
    return f"{prefix}.model"


@pytest.mark.parametrize(
    "loader",
    [
        "sglang.srt.tokenizer.ergo_tokenizer:ErgoTokenizer",
        "vllm.tokenizers.ergo:ErgoTokenizer",
        "transformers:SentencePieceBackend",
    ],
)
def test_sentencepiece(sentencepiece_file, loader):
    if loader.startswith("transformers"):
        tokenizer = resolve_name(loader)(vocab_file=sentencepiece_file, eos_token="</s>")
    else:
        tokenizer = resolve_name(loader)(sentencepiece_file)
    model, text = SentencePieceProcessor(sentencepiece_file), f"<think>{TEXT}"
    vocabulary = served_vocabulary(tokenizer, 320, [])
    assert text_of(vocabulary, model.encode(text)) == f" {text}"
    controls = [id for id in range(len(model)) if model.is_control(id) or model.is_unknown(id)]
    assert vocabulary.control_tokens() == {id: model.id_to_piece(id) for id in controls}
    assert (vocabulary.eos_token_ids, vocabulary.token_bytes(319)) == ([model.eos_id()], None)


def test_tokens_that_are_added_to_sentencepiece(sentencepiece_file):
    tokenizer = SentencePieceBackend(vocab_file=sentencepiece_file, eos_token="</s>")
    tokenizer.add_tokens(["<0x41>b"])
    tokenizer.add_special_tokens({"pad_token": "<call>"})
    vocabulary = served_vocabulary(tokenizer, 320, [])
    text, control = tokenizer.convert_tokens_to_ids(["<0x41>b", "<call>"])
    assert vocabulary.token_bytes(text) == b"<0x41>b"
    assert vocabulary.control_tokens()[control] == "<call>"


def test_a_tokenizer_that_describes_itself_to_xgrammar():
    pieces = ["<|bos|>", "<|eos|>", "a", "<0xFF>", ""]
    info = xgrammar.TokenizerInfo(pieces, xgrammar.VocabType.BYTE_FALLBACK, stop_token_ids=[1])
    tokenizer = SimpleNamespace(
        eos_token_id=1,
        all_special_ids=[0, 1],
        convert_ids_to_tokens=pieces.__getitem__,
        init_xgrammar=lambda: (info, None),
    )
    vocabulary = served_vocabulary(tokenizer, 5, [])
    assert [*map(vocabulary.token_bytes, range(5))] == [None, None, b"a", b"\xff", None]
    assert vocabulary.control_tokens() == {0: "<|bos|>", 1: "<|eos|>"}


def test_another_kind_is_refused():
    with pytest.raises(mw.VocabularyError, match="a SimpleNamespace is not backed by"):
        served_vocabulary(SimpleNamespace(eos_token_id=0), 10, [])


MISTRAL_FILES = sorted(map(str, (files("mistral_common") / "data").iterdir()))


@pytest.mark.parametrize("path", [path for path in MISTRAL_FILES if ".model." in path])
def test_every_token_of_a_sentencepiece_file(path):
    ours, theirs = mw.Vocabulary.from_file(path), SentencePieceProcessor(model_file=path)
    assert (ours.size, ours.eos_token_ids) == (len(theirs), [theirs.eos_id()])
    controls, letter = ours.control_tokens(), theirs.PieceToId("a")
    for id in range(ours.size):
        if theirs.IsControl(id) or theirs.IsUnknown(id):
            assert controls[id] == theirs.IdToPiece(id)
        else:
            # The letter keeps the token's leading space.
            text = ours.token_bytes(id).decode(errors="replace")
            assert "a" + text == theirs.DecodeIds([letter, id])


@pytest.mark.parametrize("path", [path for path in MISTRAL_FILES if "/tekken" in path])
def test_every_token_of_a_tekken_file(path):
    ours, theirs = mw.Vocabulary.from_file(path), Tekkenizer.from_file(path)
    assert (ours.size, ours.eos_token_ids) == (theirs.n_words, [theirs.eos_id])
    controls = range(theirs.num_special_tokens)
    assert ours.control_tokens() == {id: theirs.id_to_piece(id) for id in controls}
    for id in range(len(controls), ours.size):
        assert ours.token_bytes(id) == theirs.id_to_byte_piece(id)
