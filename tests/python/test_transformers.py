import copy
import json
import re

import jsonschema
import numpy as np
import pytest
import torch
import transformers

import maskwright as mw
from helpers import BYTES, EOS, MODEL, VOCABULARIES
from maskwright.transformers import LogitsProcessor, Model

NEW_TOKENS = 14
PERSON = {
    "type": "object",
    "properties": {"name": {"type": "string"}, "age": {"type": "integer"}},
    "required": ["name", "age"],
    "additionalProperties": False,
}
ASK = 'Maria is 34. Answer like {"name":"Tom","age":7}.'


@pytest.fixture(scope="module")
def tokenizer():
    return transformers.AutoTokenizer.from_pretrained(MODEL, padding_side="left")


@pytest.fixture(scope="module")
def model():
    return transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)


@pytest.fixture(scope="module")
def vocabulary(tokenizer):
    return mw.Vocabulary.from_tokenizer(tokenizer)


@pytest.fixture(scope="module")
def person(vocabulary):
    return mw.compile(mw.Grammar.from_json_schema(PERSON, whitespace="compact"), vocabulary)


@pytest.fixture(scope="module")
def generate(model, tokenizer):
    def texts(processor, prompts, network=model, **options):
        torch.manual_seed(0)
        inputs = tokenizer(prompts, padding=True, return_tensors="pt")
        options = {"max_new_tokens": NEW_TOKENS, "do_sample": False, **options}
        output = network.generate(**inputs, logits_processor=[processor], **options)
        return tokenizer.batch_decode(
            output[:, inputs.input_ids.shape[1] :], skip_special_tokens=True
        )

    return texts


@pytest.fixture(scope="module")
def greedy(generate, person):
    return generate(LogitsProcessor(person, max_tokens=NEW_TOKENS), [ASK])


def small_model(size):
    """Random weights, so that its drafts are mostly wrong."""
    torch.manual_seed(1)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    config = transformers.LlamaConfig(vocab_size=size, num_hidden_layers=1, **sizes)
    return transformers.LlamaForCausalLM(config).eval()


def assert_people(texts, count):
    assert len(texts) == count
    for text in texts:
        jsonschema.validate(json.loads(text), PERSON)


class Replay(transformers.LogitsProcessor):
    """A reference that keeps no state: it reads each row from the end of the prompt."""

    def __init__(self, compiled, start):
        self.compiled, self.start = compiled, start

    def __call__(self, input_ids, scores):
        masked = torch.full_like(scores, -torch.inf)
        for row, ids in enumerate(input_ids[:, self.start :].tolist()):
            matcher = self.compiled.matcher(NEW_TOKENS)
            is_live = all(matcher.is_finished() or matcher.accept_token(id) for id in ids)
            allowed = matcher.allowed_tokens() if is_live else matcher.vocabulary.eos_token_ids
            masked[row, allowed] = scores[row, allowed]
        return masked


class Checked(LogitsProcessor):
    """Compares every call with the reference."""

    def __init__(self, compiled, start):
        super().__init__(compiled, max_tokens=NEW_TOKENS)
        self.reference, self.lengths = Replay(compiled, start), []

    def __call__(self, input_ids, scores):
        self.lengths.append(input_ids.shape[1])
        before, masked = scores.clone(), super().__call__(input_ids, scores)
        assert torch.equal(scores, before)
        assert torch.equal(masked, self.reference(input_ids, scores))
        return masked


def test_a_padded_batch_with_a_grammar_for_each_prompt(generate, person, vocabulary):
    digit = mw.compile(mw.Grammar.from_regex(r"\d"), vocabulary)
    processor = LogitsProcessor([digit, person], max_tokens=NEW_TOKENS)
    options = {"do_sample": True, "num_return_sequences": 2, "pad_token_id": 0}
    texts = generate(processor, ["2+2=", ASK], **options)
    assert all(re.fullmatch(r"\d", text) for text in texts[:2])
    assert_people(texts[2:], 2)


@pytest.mark.parametrize("do_sample", [False, True])
def test_beam_search(generate, person, tokenizer, do_sample):
    processor = Checked(person, len(tokenizer.encode(ASK)))
    options = {"num_beams": 3, "num_return_sequences": 2, "do_sample": do_sample}
    assert_people(generate(processor, [ASK, "Bo:"], **options), 4)


def test_more_beams_than_the_grammar_has_texts(generate, vocabulary):
    processor = LogitsProcessor(mw.compile(mw.Grammar.from_choices(["1", "2"]), vocabulary))
    texts = generate(processor, ["1+1="], num_beams=4, num_return_sequences=2, max_new_tokens=4)
    assert texts == ["2", "1"]


def test_drafts_change_nothing(generate, person, tokenizer, greedy, model):
    assert_people(greedy, 1)
    assistant = small_model(model.config.vocab_size)
    assistant.generation_config.update(num_assistant_tokens=4, assistant_confidence_threshold=0)
    for options in [{"assistant_model": assistant}, {"prompt_lookup_num_tokens": 4}]:
        processor = Checked(person, len(tokenizer.encode(ASK)))
        assert generate(processor, [ASK], **options) == greedy
        assert processor.lengths != sorted(processor.lengths)
    assert_people(generate(processor, [ASK], assistant_model=assistant, do_sample=True), 1)


def test_an_assistant_with_another_tokenizer(generate, person, tokenizer, greedy):
    path = str(VOCABULARIES / "gpt2.json")
    other = transformers.PreTrainedTokenizerFast(tokenizer_file=path, eos_token="<|endoftext|>")
    assistant = small_model(len(other))
    assistant.generation_config.update(num_assistant_tokens=3, assistant_confidence_threshold=0)
    options = {"assistant_model": assistant, "assistant_tokenizer": other, "tokenizer": tokenizer}
    assert generate(LogitsProcessor(person, max_tokens=NEW_TOKENS), [ASK], **options) == greedy


def test_reuse_with_padded_logits(generate, person, model):
    processor = LogitsProcessor(person, max_tokens=NEW_TOKENS)
    options = {"network": small_model(model.config.vocab_size + 5000), "do_sample": True}
    [first] = generate(processor, ["A"], **options)
    next_turn = f"A{first}<|im_end|>\nAgain"
    for prompts in [[next_turn], ["A"], ["A"], ["A b"], ["A b c"], ["B", "A"], ["A", "B"]]:
        assert_people(generate(processor, prompts, **options), len(prompts))
    assert_people(generate(copy.copy(processor), ["A"], **options), 1)


def step(processor, *rows, scores=None):
    """The tokens that are left for each row."""
    scores = torch.zeros(len(rows), BYTES.size) if scores is None else scores
    masked = processor(torch.tensor([list(row) for row in rows]), scores)
    return [np.flatnonzero(row.isfinite()).tolist() for row in masked]


def processor_for(regex, **options):
    return LogitsProcessor(mw.compile(mw.Grammar.from_regex(regex), BYTES), **options)


def test_a_prompt_that_holds_its_own_output_goes_on_until_a_reset():
    processor = processor_for("xy")
    assert [step(processor, row) for row in [b"?", b"?x"]] == [[[120]], [[121]]]
    processor.reset()
    assert step(processor, b"?x") == [[120]]


def test_rows_that_have_ended_or_left_the_grammar_can_only_end():
    processor = processor_for("x|yyyy")
    step(processor, *[b"?"] * 3)
    assert step(processor, b"?x", b"?y", [63, 999]) == [[EOS], [121], [EOS]]
    assert step(processor, [*b"?x", EOS], b"?yy", [63, 999, 121]) == [[EOS], [121], [EOS]]
    assert step(processor, [*b"?x", EOS, 0], b"?yyy", b"?yyx") == [[EOS], [121], [EOS]]


def test_the_grammar_overrules_processors_that_leave_it_nothing():
    processor, nothing = processor_for("x"), torch.full((1, BYTES.size), -torch.inf)
    with pytest.warns(UserWarning, match="overrules"):
        assert step(processor, b"?", scores=nothing) == [[120]]
    assert step(processor, b"?x", scores=nothing) == [[EOS]]


def test_bans_and_misuse():
    assert step(processor_for("[xy]", bans=mw.Bans(["x"])), b"?") == [[121]]
    with pytest.raises(mw.BannedError):
        step(processor_for("x", bans=mw.Bans(["x"])), b"?")
    with pytest.raises(TypeError, match=r"maskwright\.compile"):
        LogitsProcessor(mw.Grammar.any_json())
    with pytest.raises(ValueError, match="2 grammars do not fit a batch of 3 rows"):
        step(LogitsProcessor([mw.compile(mw.Grammar.any_json(), BYTES)] * 2), *[b"?"] * 3)


def test_the_own_loop_writes_what_generate_does(model, tokenizer, greedy):
    adapter = Model(model, tokenizer)
    grammar = mw.Grammar.from_json_schema(PERSON, whitespace="compact")
    options = {"max_tokens": NEW_TOKENS, "forced_tokens": False}
    compiled = mw.compile(grammar, adapter.vocabulary)
    assert [mw.generate(adapter, compiled, tokenizer.encode(ASK), **options).text] == greedy
    plain, marked = adapter.prompt("a b"), adapter.prompt("a <|im_end|> b")
    assert marked.count(tokenizer.eos_token_id) == plain.count(tokenizer.eos_token_id)
    assert tokenizer.decode(marked) == tokenizer.decode(plain).replace("a b", "a <|im_end|> b")


def test_a_tree_and_a_copy_give_the_logits_of_each_path(model, tokenizer):
    ours = Model(model, tokenizer)
    context = ours.new_context()
    ours.logits(context, [100, 200])
    tree = ours.tree_logits(context, [300, 400, 500, 600], [None, 0, 0, 2], 3)
    for row, path in zip(tree, [[300, 400], [300, 500], [300, 500, 600]], strict=True):
        assert torch.allclose(row, ours.logits(ours.copy_context(context), path), atol=1e-3)
    assert context.get_seq_length() == 2
