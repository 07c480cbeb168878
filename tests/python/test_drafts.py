"""Drafts and batches, on small models with random weights whose every logit can be checked."""

import pickle

import numpy as np
import pytest
import torch
import transformers

import maskwright as mw
from helpers import BYTES, EOS
from maskwright.transformers import LogitsProcessor, Model, assisted_generate
from test_generate import Parrot

SIZES = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "head_dim": 8}
SIZES |= {"num_attention_heads": 2, "num_key_value_heads": 1, "initializer_range": 0.5}
CONFIGS = {
    "llama": lambda: transformers.LlamaConfig(**SIZES),
    "sliding": lambda: transformers.MistralConfig(sliding_window=6, **SIZES),
    "gpt2": lambda: transformers.GPT2Config(n_embd=16, n_layer=2, n_head=2, initializer_range=0.5),
    "hybrid": lambda: transformers.Lfm2Config(layer_types=["conv", "full_attention"], **SIZES),
}
PET = {
    "type": "object",
    "properties": {"name": {"type": "string", "pattern": "^[ab]{3,8}$"}, "legs": {"enum": [2, 4]}},
    "required": ["name"],
    "additionalProperties": False,
}
COMPILED = mw.compile(mw.Grammar.from_json_schema(PET, whitespace="compact"), BYTES)
PROMPTS = [list(b"abba"), list(b"a baa or a babb?"), list(b"b" * 70), list(b"ab aab")]


class Tokenizer:
    chat_template = None

    def __len__(self):
        return BYTES.size


def small_model(kind, monkeypatch, adapter=Model):
    torch.manual_seed(0)
    config = CONFIGS[kind]()
    config.vocab_size, config.eos_token_id, config.bos_token_id = BYTES.size, EOS, EOS
    network = transformers.AutoModelForCausalLM.from_config(config).eval()
    monkeypatch.setattr(mw.Vocabulary, "from_tokenizer", lambda *_: BYTES)
    model = adapter(network, Tokenizer())
    model.shapes = []
    network.register_forward_pre_hook(
        lambda _, inputs: model.shapes.extend(it.shape for it in inputs)
    )
    return model


@pytest.mark.parametrize("kind", ["llama", "sliding", "gpt2"])
def test_ragged_passes_give_the_logits_of_each_text_alone(kind, monkeypatch):
    model, random = small_model(kind, monkeypatch), np.random.default_rng(0)
    contexts, texts = [model.new_context() for _ in range(4)], [[] for _ in range(4)]
    for turn in range(8):
        # A row joins late, and the others miss a turn now and then.
        chosen = [row for row in range(4 if turn > 1 else 3) if (row + turn) % 5 != 4]
        news = [random.integers(256, size=random.integers(1, 9)).tolist() for _ in chosen]
        counts = [int(random.integers(1, len(new) + 1)) for new in news]
        rows = [(contexts[row], *rest) for row, *rest in zip(chosen, news, counts, strict=True)]
        answers = model.draft_logits(rows)
        assert model.shapes[-1][0] == len(rows)
        for row, new, count, logits in zip(chosen, news, counts, answers, strict=True):
            texts[row] += new
            whole = model.model(torch.tensor([texts[row]])).logits[0, -count:]
            torch.testing.assert_close(logits, whole, atol=1e-3, rtol=1e-3)
            if refused := int(random.integers(count)):
                model.forget(contexts[row], refused)
                del texts[row][-refused:]


@pytest.mark.parametrize("kind", CONFIGS)
def test_drafts_and_batches_change_no_text(kind, monkeypatch):
    model, drafter = small_model(kind, monkeypatch), mw.Drafter(token_cost=0)
    options = {"temperature": 2.0, "top_p": 0.9, "repetition_penalty": 1.2, "seed": 3}
    plain = [mw.generate(model, COMPILED, prompt, **options) for prompt in PROMPTS]
    alone = [mw.generate(model, COMPILED, it, drafter=drafter, **options) for it in PROMPTS]
    model.shapes.clear()
    rows = [mw.Generation(COMPILED, prompt, drafter=drafter, **options) for prompt in PROMPTS]
    batch = mw.generate_batch(model, rows)
    assert [it.text for it in plain] == [it.text for it in alone] == [it.text for it in batch]
    accepted = sum(output.accepted_draft_tokens for output in alone + batch)
    if kind == "hybrid":
        assert not any(output.drafted_tokens for output in alone + batch)
        return
    assert 0 < accepted < sum(output.drafted_tokens for output in alone + batch)
    # The long prompt has a pass of its own.
    assert len(model.shapes) == max(output.forward_passes for output in batch) + 1


def test_a_subclass_keeps_its_own_logits(monkeypatch):
    class Partial(Model):
        def logits(self, context, tokens):
            return super().logits(context, tokens).index_fill(0, torch.tensor([97]), -np.inf)

    model = small_model("llama", monkeypatch, Partial)
    rows = [mw.Generation(COMPILED, prompt, drafter=mw.Drafter()) for prompt in PROMPTS]
    # The one in `name` is forced.
    assert all(output.token_ids.count(97) == 1 for output in mw.generate_batch(model, rows))


@pytest.mark.parametrize("kind", ["llama", "sliding"])
def test_assisted_decoding_writes_the_same_in_fewer_passes(kind, monkeypatch):
    network, passes = small_model(kind, monkeypatch).model, []
    network.model.register_forward_hook(lambda *_: passes.append(1))
    drafter = mw.Drafter()
    for prompt, most in zip(PROMPTS, [40, 40, 40, 7], strict=True):
        arguments = {"input_ids": torch.tensor([prompt]), "max_new_tokens": most}
        plain = network.generate(logits_processor=[LogitsProcessor(COMPILED)], **arguments)
        before = len(passes)
        assisted = assisted_generate(network, LogitsProcessor(COMPILED), drafter, **arguments)
        assert torch.equal(plain, assisted) and len(passes) - before < before * 0.7
        passes.clear()
    assert "_get_candidate_generator" not in vars(network)
    for name in ("num_beams", "prompt_lookup_num_tokens"):
        with pytest.raises(mw.ArgumentError):
            assisted_generate(network, LogitsProcessor(COMPILED), drafter, **arguments, **{name: 2})


def test_a_model_with_only_logits_gets_no_drafts():
    answer = '{"name":"abab","legs":4}'
    extractor = mw.Extractor(Parrot(answer))
    assert extractor.text(mw.Grammar.from_json_schema(PET), "?") == answer
    assert extractor.last_output.drafted_tokens == 0


def test_a_model_that_claims_drafts_has_to_check_them():
    model = Parrot('{"name":"abab"}')
    model.draft_tokens = lambda rows: 8
    compiled = mw.compile(mw.Grammar.from_json_schema(PET), BYTES)
    with pytest.raises(NotImplementedError, match="draft_logits"):
        mw.generate(model, compiled, [0], drafter=mw.Drafter())
    model.draft_logits = lambda rows: [np.zeros(BYTES.size, np.float32)]
    with pytest.raises(mw.ModelError, match="gave 1 rows of logits in place of"):
        mw.generate(model, compiled, [0], drafter=mw.Drafter())


def test_a_loop_of_ones_own():
    drafter = pickle.loads(pickle.dumps(mw.Drafter(max_tokens=5, token_cost=0.05)))
    assert repr(drafter) == "Drafter(max_tokens=5, token_cost=0.05)"
    matcher = COMPILED.matcher()
    drafts = drafter.start(matcher, np.array([1, 2]))
    assert bytes(drafts.propose(matcher)) == b'{"nam' and matcher.accepted_tokens() == 0
    assert bytes(drafts.propose(matcher, max_tokens=2, rows=8)) == b'{"'
    for wrong in ({"max_tokens": -1}, {"max_tokens": 2000}, {"token_cost": 2}):
        with pytest.raises(mw.ArgumentError):
            mw.Drafter(**wrong)
