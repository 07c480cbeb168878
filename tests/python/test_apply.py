import numpy as np
import pytest
import torch

import maskwright as mw
from helpers import bits
from maskwright import _torch

DTYPES = [torch.float32, torch.float16, torch.bfloat16]
# Logits and mask words: whole vectors, a tail, logits wider than the mask, and narrower.
SHAPES = [(4096, 128), (4131, 130), (4400, 9), (33, 130), (1, 1)]
HAS_GPU = torch.cuda.is_available()


def with_triton(logits, bitmask, rows=None):
    from maskwright._triton import apply_with_triton

    _torch.apply_with(apply_with_triton, logits, bitmask, rows)


def with_operators(logits, bitmask, rows=None):
    _torch.apply_with(_torch.apply_with_operators, logits, bitmask, rows)


# Without a GPU, conftest.py has Triton interpret its kernels.
WAYS = [(mw.apply_bitmask, "cpu"), (with_operators, "cpu")]
if HAS_GPU:
    WAYS += [(mw.apply_bitmask, "cuda"), (with_operators, "cuda")]
else:
    WAYS += [pytest.param(with_triton, "cpu", marks=pytest.mark.triton)]


def masks(words):
    """Rows that allow none, few, half, most and all, and one of runs."""
    random = np.random.default_rng(words)
    keep = random.random((6, words * 32)) < np.array([[0], [0.01], [0.5], [0.96], [1], [0]])
    keep[5] = np.arange(words * 32) // 200 % 2
    return np.packbits(keep, axis=1, bitorder="little").view("<i4")


def wanted(logits, bitmask, rows):
    keep = np.zeros((len(bitmask), max(logits.shape[1], bitmask.shape[1] * 32)), bool)
    keep[:, : bitmask.shape[1] * 32] = bits(bitmask)
    result = logits.clone()
    for row in rows:
        result[row, torch.from_numpy(~keep[row, : logits.shape[1]])] = -torch.inf
    return result


@pytest.mark.parametrize(("apply", "device"), WAYS)
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("width", "words"), SHAPES)
@pytest.mark.parametrize("margin", [3, 16])
def test_just_the_banned_logits_change(apply, device, dtype, width, words, margin):
    bitmask, noise = masks(words), torch.Generator().manual_seed(0)
    for rows in [None, [5, 1, 3]]:
        memory = torch.randn(8, width + 2 * margin, generator=noise).to(device, dtype)
        memory[:, margin + 7 :: 50] = torch.nan
        inner, expected = (slice(1, 7), slice(margin, -margin)), memory.clone()
        expected[inner] = wanted(memory[inner], bitmask, rows or range(6))
        apply(memory[inner], bitmask, rows)
        assert torch.equal(memory.view(torch.uint8), expected.view(torch.uint8))


@pytest.mark.parametrize(("apply", "device"), WAYS)
def test_one_row_no_row_and_tensors_for_the_rest(apply, device):
    bitmask, logits = masks(2), torch.zeros(6, 64, device=device)
    on_device = torch.from_numpy(bitmask).to(device)
    expected = wanted(logits, bitmask, [0, 2, 3])
    apply(logits, on_device, [])
    apply(logits[2], on_device[2])
    apply(logits, on_device[:4], torch.tensor([3, 0], device=device))
    assert torch.equal(logits, expected)


@pytest.mark.parametrize("kernel", ["operators", pytest.param("triton", marks=pytest.mark.triton)])
def test_the_kernels_skip_rows_that_are_out_of_range(kernel):
    if kernel == "triton":
        from maskwright._triton import apply_with_triton as apply
    else:
        apply = _torch.apply_with_operators
    device = "cuda" if HAS_GPU else "cpu"
    memory = torch.zeros(5, 64, device=device)
    bitmask = torch.zeros(5, 2, dtype=torch.int32, device=device)
    apply(memory[1:4], bitmask[1:3], torch.tensor([-1, 1, 2, 3, 2**32], device=device))
    assert memory.isinf().any(dim=1).tolist() == [False, False, True, False, False]


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_numpy_logits_in_a_batch_that_starts_threads(dtype):
    bitmask = np.tile(masks(1000), (40, 1))
    logits = np.ones((240, 32_000), dtype)
    mw.apply_bitmask(logits, bitmask)
    assert np.array_equal(logits, np.where(bits(bitmask), 1, -np.inf))


def test_no_gradient_flows_through_a_masked_logit():
    weights = torch.ones(3, requires_grad=True)
    logits = weights * 2
    mw.apply_bitmask(logits, np.array([0b101], np.int32))
    logits.sum().backward()
    assert weights.grad.tolist() == [2, 0, 2]


@pytest.mark.parametrize(("apply", "device"), WAYS)
@pytest.mark.parametrize(
    ("change", "kind", "message"),
    [
        (lambda x, m: (x, m.long()), TypeError, "bitmask must have dtype int32"),
        (lambda x, m: (x, m.tolist()), TypeError, "bitmask must be a NumPy array"),
        (lambda x, m: (x[None], m), ValueError, "1 or 2 dimensions"),
        (lambda x, m: (x[:, ::2], m), ValueError, "stride"),
        (lambda x, m: (x, m[:, ::2]), ValueError, "stride"),
        (lambda x, m: (x[0].expand(3, -1), m), ValueError, "overlap"),
        (lambda x, m: (x, m[:2]), ValueError, "logits has 3 rows, but bitmask has 2"),
        (lambda x, m: (x, m, [0, 3]), IndexError, "row 3 is out of range"),
        (lambda x, m: (x, m[:2], [0, 2]), IndexError, "row 2 is out of range"),
        (lambda x, m: (x, m, [0, -1]), IndexError, "row -1 is out of range"),
        (lambda x, m: (x, m, [1, 1]), ValueError, "twice"),
        (lambda x, m: (x, m, [0.0]), TypeError, "integer"),
        (lambda x, m: (x, m, [True, False]), TypeError, "not bool"),
        (lambda x, m: (x, m, torch.tensor([True, False])), TypeError, "not bool"),
    ],
)
def test_misuse_raises_and_changes_nothing(apply, device, change, kind, message):
    logits = torch.zeros(3, 128, device=device)
    with pytest.raises(kind, match=message):
        apply(*change(logits, torch.zeros(3, 4, dtype=torch.int32)))
    assert not logits.any()


def test_logits_that_cannot_be_masked_are_refused():
    bitmask, logits = np.zeros(4, np.int32), np.zeros(128, np.float32)
    for wrong in [logits.astype(np.float64), torch.zeros(128, dtype=torch.int16), [0.0]]:
        with pytest.raises(TypeError, match="logits must"):
            mw.apply_bitmask(wrong, bitmask)
    with pytest.raises(ValueError, match="share memory"):
        mw.apply_bitmask(logits, logits.view(np.int32)[-4:])
    with pytest.raises(ValueError, match="logits is read-only"):
        mw.apply_bitmask(*(np.broadcast_to(row, (2**40, len(row))) for row in [logits, bitmask]))
