import numpy as np
import pytest
import torch
import transformers

import maskwright as mw
from helpers import BYTES, EOS, bits, matcher_for

SIZE = 5000
PROMPT, OUTPUT = list(range(0, 900, 3)), list(range(1000, 1300))


def by_transformers(logits, temperature, top_k, top_p, min_p, repetition_penalty, logit_bias):
    steps = [
        transformers.SequenceBiasLogitsProcessor([[[id], bias] for id, bias in logit_bias.items()]),
        transformers.RepetitionPenaltyLogitsProcessor(repetition_penalty),
        transformers.TemperatureLogitsWarper(temperature),
        transformers.TopKLogitsWarper(top_k or SIZE),
        transformers.TopPLogitsWarper(top_p),
        transformers.MinPLogitsWarper(min_p),
    ]
    ids, scores = torch.tensor([PROMPT + OUTPUT]), torch.from_numpy(logits)[None].double()
    return transformers.LogitsProcessorList(steps)(ids, scores).softmax(-1)[0].numpy()


@pytest.mark.parametrize("seed", range(60))
def test_probabilities_agree_with_transformers(seed):
    random = np.random.default_rng(seed)
    settings = {
        "temperature": float(random.choice([0.3, 0.7, 1.0, 1.8])),
        "top_k": int(random.choice([0, 0, 1, 40, 3000])),
        "top_p": float(random.choice([1.0, 0.9, 0.5, 0.01])),
        "min_p": float(random.choice([0.0, 0.0, 0.05, 0.5])),
        "repetition_penalty": float(random.choice([1.0, 1.3, 0.8])),
        "logit_bias": {3: 4.0, 7: -2.0},
    }
    logits = random.standard_normal(SIZE, dtype=np.float32) * 3
    logits[random.random(SIZE) < random.choice([0, 0.5, 0.99])] = -np.inf
    sampler = mw.Sampler(prompt=PROMPT, **settings)
    for token in OUTPUT:
        sampler.accept(token)
    ours, theirs = sampler.probabilities(logits), by_transformers(logits, **settings)
    assert (ours.dtype, ours.shape) == (np.float32, (SIZE,))
    np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-30)


def test_a_bitmask_does_what_masked_logits_do():
    random, sampler = np.random.default_rng(0), mw.Sampler(top_k=9)
    logits = random.standard_normal(256, dtype=np.float32)
    bitmask = random.integers(-(2**31), 2**31, (2, 8), dtype=np.int32)
    expected = sampler.probabilities(np.where(bits(bitmask[1]), logits, np.float32("-inf")))
    np.testing.assert_allclose(sampler.probabilities(logits, bitmask, 1), expected, rtol=1e-6)
    logarithms = sampler.log_probabilities(torch.from_numpy(logits)[None], bitmask[1])
    np.testing.assert_allclose(np.exp(logarithms), expected, rtol=1e-6)
    best = np.argsort(-expected)[:2]
    assert sampler.top(2, logits, bitmask, 1) == [(id, logarithms[id]) for id in best]


def test_a_seed_or_a_fork_repeats_the_draws():
    logits, first = np.zeros(1000, np.float32), mw.Sampler(seed=1)
    samplers = [first, first.fork(), mw.Sampler(seed=1), mw.Sampler(seed=2)]
    a, b, c, d = ([sampler.sample(logits) for _ in range(5)] for sampler in samplers)
    assert a == b == c != d


def test_penalties_follow_accept_and_rollback():
    sampler = mw.Sampler(frequency_penalty=0.5, presence_penalty=1.0)
    for token in [0, 0, 1]:
        sampler.accept(token)
    sampler.rollback(1)
    first, second, third = sampler.log_probabilities(np.zeros(3, np.float32))
    assert (first - third, second) == (pytest.approx(-2.0), third)


def test_a_batch_draws_what_each_row_would_alone():
    logits = np.random.default_rng(0).standard_normal((3000, BYTES.size), dtype=np.float32)
    start, bitmask = matcher_for("[a-z]"), mw.allocate_bitmask(1, BYTES)
    start.fill_bitmask(bitmask)
    matchers = [start.fork() if row % 2 else None for row in range(3000)]
    alone = [
        mw.Sampler(seed=row).sample(logits[row], bitmask if row % 2 else None)
        for row in range(3000)
    ]
    samplers = [mw.Sampler(seed=row) for row in range(3000)]
    assert mw.sample_batch(logits, samplers, matchers, threads=3) == alone
    assert matchers[-1].allowed_tokens() == [EOS]


def test_a_row_with_no_token_fails_alone():
    logits = np.array([[np.nan, -np.inf], [0, 1]], np.float32)
    with pytest.raises(mw.BatchError) as failure:
        mw.sample_batch(logits, [mw.Sampler(), mw.Sampler(temperature=0)])
    assert isinstance(failure.value.results[0], mw.NoTokenError)
    assert failure.value.results[1] == 1


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda s, x: mw.Sampler(top_p=2), ValueError, "top_p must be from 0 to 1"),
        (lambda s, x: mw.Sampler(top_k=-2), ValueError, "top_k must be at least 0"),
        (lambda s, x: mw.Sampler(logit_bias={-1: 0}), ValueError, "token id"),
        (lambda s, x: mw.Sampler(heat=1), TypeError, "heat"),
        (lambda s, x: s.sample(x[0].astype(float)), TypeError, "float32, but has float64"),
        (lambda s, x: s.sample(torch.zeros(4, dtype=torch.bfloat16)), TypeError, "BFloat16"),
        (lambda s, x: s.sample(x), ValueError, "one row"),
        (lambda s, x: s.sample(x[0, ::2]), ValueError, "stride"),
        (lambda s, x: s.probabilities(x[0] - np.inf), mw.NoTokenError, "no token is left"),
        (lambda s, x: s.accept(-1), ValueError, "token id"),
        (lambda s, x: mw.sample_batch(x, [s]), ValueError, "2 rows, but there are 1 samplers"),
        (lambda s, x: mw.sample_batch(x, [s, s]), RuntimeError, "sampler is in use"),
    ],
)
def test_misuse_raises(call, kind, message):
    with pytest.raises(kind, match=message):
        call(mw.Sampler(), np.zeros((2, 4), np.float32))


def test_a_top_k_of_minus_one_is_off():
    logits = np.arange(8, dtype=np.float32)
    assert np.array_equal(*(mw.Sampler(top_k=k).probabilities(logits) for k in (-1, 0)))
