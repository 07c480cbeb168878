"""llama-cpp-python, with the model that `.ci/runtimes` puts in the current folder."""

import pytest
from checks import MODEL_CHECKS, PERSON, QUESTION, UNIQUE, compiled, validated
from llama_cpp import Llama

import maskwright as mw
from maskwright.llama_cpp import LogitsProcessor, Model


@pytest.fixture(scope="module")
def model():
    # The prompts are longer than a batch.
    return Model(Llama("model.gguf", n_ctx=256, n_batch=32, verbose=False))


@MODEL_CHECKS
def test_the_model(model, check):
    check(model)


def chat(model, question, processor, **options):
    messages = [{"role": "user", "content": question}]
    options |= {"logits_processor": processor, "stream": True, "seed": 1}
    chunks = model.llama.create_chat_completion(messages, **options)
    return "".join(chunk["choices"][0]["delta"].get("content", "") for chunk in chunks)


def test_one_processor_serves_several_calls_with_a_bias_and_a_budget(model):
    processor = LogitsProcessor(compiled(model, UNIQUE), max_tokens=16)
    for options in ({"temperature": 0}, {"temperature": 2}, {"logit_bias": {33: 9.0}}):
        validated(
            chat(model, "Write 1 a hundred times.", processor, max_tokens=16, **options), UNIQUE
        )
    assert processor.error is None


def test_both_loops_share_one_llama(model):
    grammar = compiled(model, PERSON)
    own = chat(model, QUESTION, LogitsProcessor(grammar), temperature=0)
    ours = mw.generate(model, grammar, QUESTION, forced_tokens=False).text
    assert ours == own == chat(model, QUESTION, LogitsProcessor(grammar), temperature=0)


def test_a_mask_that_fails_ends_the_output_and_says_so(model):
    # The model has no token for this byte.
    grammar = mw.compile(mw.Grammar.from_regex(r"ab\x04"), model.vocabulary)
    processor = LogitsProcessor(grammar)
    with pytest.warns(RuntimeWarning, match="ended early"):
        assert "ab".startswith(chat(model, "Hello", processor, max_tokens=9))
    assert isinstance(processor.error, mw.NoTokenError)
