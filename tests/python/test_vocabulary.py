import json
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
import tokenizers
import transformers

import maskwright as mw
from helpers import BYTES, CALL, EOS, MODEL, UNUSED, VOCABULARIES
from maskwright.transformers import Model

# The tokenizer spells this with more tokens than the fewest.
TEXT = "Unbelievably, the quokkas overslept in Llanfairpwllgwyngyll."


def forced(vocabulary):
    return mw.compile(mw.Grammar.literal(TEXT), vocabulary).matcher().forced_tokens()


def contents(vocabulary):
    texts = [vocabulary.token_bytes(id) for id in range(len(vocabulary))]
    controls = vocabulary.control_tokens()
    return texts, controls, vocabulary.eos_token_ids, vocabulary.drops_leading_space


def test_every_way_to_load_a_tokenizer_gives_its_tokens():
    path, tokenizer = (
        VOCABULARIES / "smollm2.json",
        transformers.AutoTokenizer.from_pretrained(MODEL),
    )
    raw = tokenizers.Tokenizer.from_file(str(path))
    raw.enable_truncation(2)
    plain = mw.Vocabulary.from_file(path, [2])
    with_encoder = [
        mw.Vocabulary.from_pretrained(MODEL),
        mw.Vocabulary.from_tokenizer(tokenizer),
        pickle.loads(pickle.dumps(mw.Vocabulary.from_tokenizer(raw, 2))),
    ]
    own = tokenizer.encode(TEXT, add_special_tokens=False)
    assert forced(plain) != own
    assert b"".join(map(plain.token_bytes, own)) == TEXT.encode()
    for vocabulary in with_encoder:
        assert contents(vocabulary) == contents(plain)
        assert forced(vocabulary) == own
    assert raw.truncation["max_length"] == 2


def test_a_model_folder_names_its_end_of_sequence_ids(tmp_path):
    (tmp_path / "tokenizer.json").write_bytes((VOCABULARIES / "t5.json").read_bytes())
    (tmp_path / "generation_config.json").write_text('{"eos_token_id": [2, 1]}')
    assert mw.Vocabulary.from_pretrained(tmp_path).eos_token_ids == [1, 2]


@pytest.mark.parametrize(
    ("generation", "config"),
    [([2], 19), (2, 900_000), ([2, 900_000], 2), (None, 2), (None, [0, 2])],
)
def test_end_of_sequence_ids_are_those_of_transformers(tmp_path, generation, config):
    (tmp_path / "tokenizer.json").write_bytes((VOCABULARIES / "smollm2.json").read_bytes())
    sizes = {"hidden_size": 4, "intermediate_size": 4, "num_attention_heads": 1, "vocab_size": 8}
    model = transformers.LlamaForCausalLM(transformers.LlamaConfig(num_hidden_layers=1, **sizes))
    model.save_pretrained(tmp_path)
    for name, ids in (("generation_config.json", generation), ("config.json", config)):
        settings = json.loads((tmp_path / name).read_text())
        (tmp_path / name).write_text(json.dumps({**settings, "eos_token_id": ids}))
        if ids is None:
            (tmp_path / name).unlink()
    model = transformers.AutoModelForCausalLM.from_pretrained(tmp_path)
    theirs = [id for id in np.atleast_1d(model.generation_config.eos_token_id) if id < 49_152]
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    for vocabulary in mw.Vocabulary.from_pretrained(tmp_path), Model(model, tokenizer).vocabulary:
        assert vocabulary.eos_token_ids == theirs
        assert vocabulary.token_bytes(19) == b"#"


def test_a_tokenizer_that_does_not_load_gives_one_warning(tmp_path):
    file = json.loads((VOCABULARIES / "smollm2.json").read_bytes())
    file["pre_tokenizer"] = {"type": "OfALaterVersion"}
    (tmp_path / "tokenizer.json").write_text(json.dumps(file))
    vocabulary = mw.Vocabulary.from_pretrained(tmp_path, 2)
    with pytest.warns(RuntimeWarning, match="did not load") as caught:
        for _ in range(2):
            assert b"".join(map(vocabulary.token_bytes, forced(vocabulary))) == TEXT.encode()
    assert len(caught) == 1


# RoBERTa has no generation_config.json.
@pytest.mark.parametrize("model", [MODEL, "FacebookAI/roberta-base"])
def test_a_hub_model_loads_into_an_empty_cache_and_then_offline(model, tmp_path):
    program = (
        f"import maskwright as mw; print(mw.Vocabulary.from_pretrained({model!r}).eos_token_ids)"
    )
    for offline in "01":
        env = {**os.environ, "HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": offline}
        assert subprocess.check_output([sys.executable, "-c", program], env=env).strip() == b"[2]"


def test_ranks_and_lists():
    vocabulary = mw.Vocabulary.from_tiktoken("YQ== 0\nYWI= 1\n", {"<end>": 3}, 3)
    vocabulary.prepare()
    assert contents(vocabulary) == ([b"a", b"ab", None, None], {3: "<end>"}, [3], False)
    assert (BYTES.size, BYTES.mask_words, BYTES.token_bytes(UNUSED)) == (260, 9, None)
    assert BYTES.control_tokens() == {EOS: "<eos>", CALL: "<call>"}


def test_a_pickle_keeps_the_rule_for_the_leading_space():
    text = (VOCABULARIES / "mistral.json").read_text(encoding="utf-8")
    vocabulary = mw.Vocabulary.from_tokenizer_json(text, [2])
    assert vocabulary.drops_leading_space
    assert contents(pickle.loads(pickle.dumps(vocabulary))) == contents(vocabulary)


def test_an_encoder_that_raises_is_reported_and_passed_over(monkeypatch):
    reports, vocabulary = [], mw.Vocabulary([b"a", "<eos>"], 1)
    monkeypatch.setattr("sys.unraisablehook", reports.append)
    vocabulary.set_encoder(lambda text: [1 // 0])
    assert mw.compile(mw.Grammar.literal("aa"), vocabulary).matcher().forced_tokens() == [0, 0]
    assert {report.exc_type for report in reports} == {ZeroDivisionError}


@pytest.mark.parametrize(
    ("make", "kind", "message"),
    [
        (lambda: mw.Vocabulary.from_file("missing.json", 0), mw.VocabularyError, "missing.json"),
        (lambda: mw.Vocabulary([b"a"], 1), mw.VocabularyError, "past the 1 tokens"),
        (lambda: mw.Vocabulary([b"a"], -1), ValueError, "token id"),
        (lambda: mw.Vocabulary([1], 0), TypeError, "bytes, str or None"),
        (lambda: mw.Vocabulary.from_tokenizer("gpt2"), mw.VocabularyError, "not backed by"),
        (lambda: BYTES.token_bytes(260), ValueError, "past the 260 tokens"),
    ],
)
def test_bad_input_is_named(make, kind, message):
    with pytest.raises(kind, match=message):
        make()
