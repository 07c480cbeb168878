import copy
import json
import os
import random
import re
import threading

import jsonschema
import numpy as np
import pytest
import torch

import maskwright as mw
from helpers import AB, BYTES, CALL, EOS, VOCABULARIES, accepts, allowed, matcher_for

WORDS = BYTES.mask_words
A, B, C = b"abc"


def test_a_decoding_loop_over_a_real_vocabulary_writes_valid_json():
    vocabulary = mw.Vocabulary.from_file(VOCABULARIES / "gpt2.json", eos_token_ids=[50256])
    tags = {"type": "array", "items": {"enum": ["a", "b"]}, "uniqueItems": True}
    schema = {"properties": {"tags": tags, "age": {"type": "integer", "maximum": 9}}}
    schema |= {"type": "object", "required": ["tags", "age"]}
    compiled = mw.compile(mw.Grammar.from_json_schema(schema, key_order="any"), vocabulary)
    bitmask, noise = mw.allocate_bitmask(2, vocabulary), np.random.default_rng(0)
    for seed in range(3):
        matcher = compiled.matcher(max_tokens=24, bans=None)
        sampler = mw.Sampler(temperature=0.7, top_k=40, top_p=0.9, min_p=0.05, seed=seed)
        text = b""
        while not matcher.is_finished():
            logits = noise.standard_normal(vocabulary.size, dtype=np.float32)
            matcher.fill_bitmask(bitmask, 1)
            mw.apply_bitmask(logits, bitmask[1])
            token = sampler.sample(logits)
            assert matcher.accept_token(token)
            text += vocabulary.token_bytes(token) or b""
        assert matcher.accepted_tokens() <= 24
        jsonschema.validate(json.loads(text), schema)
    assert (bitmask[0] == -1).all()


@pytest.mark.parametrize("wrap", [np.asarray, torch.from_numpy])
def test_a_fill_writes_its_row_and_nothing_else(wrap):
    memory = np.full((6, WORDS + 4), 7, dtype=np.int32)
    matcher_for("a|ab|c").fill_bitmask(wrap(memory)[::2, 1:-1], row=1)
    assert allowed(memory[2, 1:-1]) == [A, C, AB]
    memory[2, 1:-1] = 7
    assert (memory == 7).all()


def test_one_dimension_and_reversed_rows_work():
    bitmask = np.zeros((2, WORDS), dtype=np.int32)
    matcher_for("b").fill_bitmask(bitmask[0])
    matcher_for("c").fill_bitmask(bitmask[::-1], np.int64(0))
    assert [allowed(row) for row in bitmask] == [[B], [C]]


def test_accept_rollback_fork_and_reset():
    matcher = matcher_for("ab?")
    assert matcher.vocabulary is BYTES
    assert not matcher.accept_token(B)
    assert matcher.accept_token(np.int64(A))
    assert (matcher.is_complete(), matcher.is_finished()) == (True, False)
    forks = [matcher.fork(), copy.copy(matcher), copy.deepcopy(matcher)]
    assert matcher.accept_token(torch.tensor(EOS))
    assert (matcher.is_finished(), matcher.allowed_tokens()) == (True, [EOS])
    assert [fork.allowed_tokens() for fork in forks] == [[B, EOS]] * 3
    matcher.rollback(1)
    assert matcher.allowed_tokens() == [B, EOS]
    matcher.reset()
    assert (matcher.accepted_tokens(), matcher.allowed_tokens()) == (0, [A, AB])


def test_forced_bytes_and_tokens():
    matcher = matcher_for("abc[xy]")
    assert (matcher.forced_bytes(), matcher.forced_tokens()) == (b"abc", [AB, C])


def test_drafts_and_trees_leave_the_matcher_where_it_is():
    matcher, bitmask = matcher_for("a(b|cc)"), mw.allocate_bitmask(6, BYTES)
    assert matcher.count_allowed(torch.tensor([A, C, B])) == 2
    assert matcher.count_allowed([A, BYTES.size + 5]) == 1
    assert matcher.fill_draft_bitmasks([A, A, C], bitmask, 1) == 1
    assert [allowed(row) for row in bitmask[1:5]] == [[A, AB], [B, C], [], []]
    assert (bitmask[[0, 5]] == -1).all()
    nodes = matcher.fill_tree_bitmasks([A, B, C, B], [None, 0, 0, -1], bitmask)
    assert nodes == [True, True, True, False]
    assert [allowed(row) for row in bitmask[:5]] == [[A, AB], [B, C], [EOS], [C], []]
    assert matcher.accepted_tokens() == 0


def test_a_budget_finishes_the_text_or_says_what_it_needs():
    with pytest.raises(mw.BudgetError) as refusal:
        matcher_for("c{3,}", max_tokens=3)
    assert refusal.value.needed_tokens == 4
    matcher = matcher_for("c{3,}", max_tokens=4)
    for token in [C, C, C, EOS]:
        assert matcher.allowed_tokens() == [token]
        assert matcher.accept_token(token)
    assert matcher.budget_shaped()


def test_bans():
    text = mw.Grammar.from_regex("(?s).*")
    bans = mw.Bans(strings=["Acme"], regexes=[r"\d{3}"], token_ids=[AB], ignore_case=True)
    assert accepts(text, "acm 12 ab", bans=bans)
    assert not any(accepts(text, one, bans=bans) for one in ["an ACME", "123", [AB]])
    assert not accepts(mw.Grammar.any_json(), r'"\u0061cme"', bans=bans)
    with pytest.raises(mw.BannedError):
        matcher_for("x", bans=mw.Bans(strings=["x"])).allowed_tokens()
    with pytest.raises(TypeError, match="not one string"):
        mw.Bans(strings="Acme")
    with pytest.raises(TypeError, match="not a list"):
        matcher_for("x", bans=["x"])
    with pytest.raises(mw.GrammarError):
        mw.Bans(regexes=["("]).prepare(BYTES)


def test_the_leading_space_is_dropped_on_request():
    assert ord(" ") not in matcher_for("a").allowed_tokens()
    assert ord(" ") in matcher_for("a", drop_leading_space=True).allowed_tokens()


def test_a_logit_processor_masks_padding_too():
    processor, logits = mw.LogitProcessor(matcher_for("bc")), np.ones(400, dtype=np.float32)
    assert processor.accept_token(B)
    processor.process(logits)
    assert np.flatnonzero(np.isfinite(logits)).tolist() == [C]
    with pytest.raises(mw.NoTokenError, match="past the 50 logits"):
        processor.process(logits[:50])


def many_matchers(count):
    """Matchers whose steps add up to milliseconds, so that a batch starts threads."""
    letters = random.Random(1).choices("cdefgh", k=count)
    compiled = {it: mw.compile(mw.Grammar.from_regex(it + "+"), BYTES) for it in set(letters)}
    return [compiled[it].matcher() for it in letters], [[ord(it)] for it in letters]


@pytest.mark.parametrize("threads", [None, 1, 5])
def test_a_batch_gives_each_row_its_own_mask(threads):
    matchers, wanted = many_matchers(20_000)
    bitmask = mw.allocate_bitmask(20_000, BYTES)
    mw.fill_bitmasks(matchers, bitmask, np.arange(20_000)[::-1], threads=threads)
    assert [allowed(row) for row in bitmask[::-1]] == wanted


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_batch_works_in_a_forked_process():
    matchers, wanted = many_matchers(20_000)
    mw.fill_bitmasks(matchers, mw.allocate_bitmask(20_000, BYTES), threads=4)
    child = os.fork()
    if child == 0:
        try:
            bitmask = mw.allocate_bitmask(20_000, BYTES)
            mw.fill_bitmasks(matchers, bitmask, threads=4)
            os._exit(int([allowed(row) for row in bitmask] != wanted))
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


def test_a_row_that_fails_leaves_the_others_filled():
    stuck, bitmask = matcher_for("x", bans=mw.Bans(["x"])), np.full((3, WORDS), 7, np.int32)
    with pytest.raises(mw.BatchError, match="1 of 3 failed; position 0") as failure:
        mw.fill_bitmasks([stuck, None, matcher_for("c")], bitmask)
    assert {at: type(it) for at, it in failure.value.errors.items()} == {0: mw.BannedError}
    assert [allowed(row) for row in bitmask] == [[], list(range(32 * WORDS)), [C]]


def read_only():
    bitmask = np.zeros((2, WORDS), np.int32)
    bitmask.flags.writeable = False
    return bitmask


BAD_BITMASKS = [
    (np.zeros((2, WORDS), np.int64), TypeError, "dtype int32, but has int64"),
    (np.zeros((2, WORDS), np.float32), TypeError, "dtype int32, but has float32"),
    (np.zeros((2, WORDS), np.dtype(np.int32).newbyteorder()), TypeError, "dtype int32"),
    (torch.zeros(2, WORDS, dtype=torch.int16), TypeError, "dtype int32, but has int16"),
    (torch.zeros(2, WORDS, dtype=torch.int32, device="meta"), TypeError, "on the CPU"),
    ([[0] * WORDS] * 2, TypeError, "it is a list"),
    (np.zeros((2, WORDS - 1), np.int32), ValueError, f"8 words, but this vocabulary needs {WORDS}"),
    (np.zeros((2, 0), np.int32), ValueError, "shape [2, 0]"),
    (np.zeros((2, 1, WORDS), np.int32), ValueError, "1 or 2 dimensions"),
    (np.zeros((), np.int32), ValueError, "1 or 2 dimensions"),
    (np.zeros((0, WORDS), np.int32), IndexError, "has 0 rows"),
    (np.zeros((2, 2 * WORDS), np.int32)[:, ::2], ValueError, "stride is 8 bytes"),
    (np.zeros((2, WORDS), np.int32)[:, ::-1], ValueError, "stride is -4 bytes"),
    (np.zeros((2, WORDS), np.int32, order="F"), ValueError, "contiguous"),
    (torch.zeros(WORDS, dtype=torch.int32).expand(2, WORDS), ValueError, "overlap"),
    (np.zeros(4 * WORDS + 1, np.uint8)[1:].view(np.int32), ValueError, "not aligned"),
    (read_only(), ValueError, "read-only"),
]


@pytest.mark.parametrize(("bitmask", "kind", "message"), BAD_BITMASKS)
def test_a_bad_bitmask_is_refused(bitmask, kind, message):
    matcher = matcher_for("a")
    for fill in [
        lambda: matcher.fill_bitmask(bitmask, 0),
        lambda: matcher.fill_draft_bitmasks([A], bitmask),
        lambda: matcher.fill_tree_bitmasks([A], [None], bitmask),
        lambda: mw.fill_bitmasks([matcher], bitmask),
    ]:
        with pytest.raises(kind, match=re.escape(message)):
            fill()


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda m, b: m.fill_bitmask(b, 2), IndexError, "row 2 is out of range"),
        (lambda m, b: m.fill_bitmask(b, -1), IndexError, "row -1 is out of range"),
        (lambda m, b: m.fill_bitmask(b, 2**64), IndexError, "out of range"),
        (lambda m, b: m.fill_draft_bitmasks([A], b, 1), IndexError, "row 2 is out of range"),
        (lambda m, b: m.fill_draft_bitmasks([A], b, 2**64 - 1), IndexError, "out of range"),
        (lambda m, b: m.fill_draft_bitmasks([A], b[::-1]), ValueError, "must follow each other"),
        (lambda m, b: m.fill_tree_bitmasks([A], [0], b), ValueError, "not an earlier node"),
        (lambda m, b: m.accept_token(-1), ValueError, "token id must be at least 0"),
        (lambda m, b: m.accept_token(260), ValueError, "token id 260 is past the 260 tokens"),
        (lambda m, b: m.accept_token(2**32 + A), ValueError, "token id"),
        (lambda m, b: m.accept_token(97.0), TypeError, "integer"),
        (lambda m, b: m.count_allowed([A, -1]), ValueError, "token id must be at least 0"),
        (lambda m, b: m.rollback(1), ValueError, "0 were accepted"),
        (lambda m, b: m.rollback(-1), ValueError, "at least 0"),
        (lambda m, b: matcher_for("a", max_tokens=-1), ValueError, "max_tokens must be"),
        (lambda m, b: mw.fill_bitmasks([m, m], b), RuntimeError, "twice in one batch"),
        (lambda m, b: mw.fill_bitmasks([m, None], b, [1, 1]), ValueError, "row 1 stands twice"),
        (lambda m, b: mw.fill_bitmasks([m, None], b, [0]), ValueError, "2 matchers but 1 rows"),
        (lambda m, b: mw.fill_bitmasks([m, None, None], b), IndexError, "row 2 is out of range"),
        (lambda m, b: mw.fill_bitmasks([m, "m"], b), TypeError, "Matcher"),
    ],
)
def test_misuse_raises_and_changes_nothing(call, kind, message):
    matcher, bitmask = matcher_for("a"), mw.allocate_bitmask(2, BYTES)
    with pytest.raises(kind, match=message):
        call(matcher, bitmask)
    assert (bitmask == -1).all()
    assert matcher.allowed_tokens() == [A]


def test_a_second_thread_is_refused_while_the_first_has_the_matcher():
    vocabulary, refusals = mw.Vocabulary([b"a", "<eos>"], 1), []
    matcher = mw.compile(mw.Grammar.from_regex("a"), vocabulary).matcher()

    def intrude():
        try:
            matcher.accept_token(0)
        except RuntimeError as error:
            refusals.append(str(error))

    def encode(text):
        thread = threading.Thread(target=intrude)
        thread.start()
        thread.join()
        return [0]

    vocabulary.set_encoder(encode)
    assert matcher.forced_tokens() == [0]
    assert len(refusals) == 1 and "another thread has it" in refusals[0]
    assert matcher.accepted_tokens() == 0


def test_a_panic_is_an_ordinary_exception():
    with pytest.raises(mw.InternalError, match="a fault in Maskwright: on purpose"):
        mw._native.panic("on purpose")


def test_stop_tokens_end_one_output_and_never_match_text():
    matcher = matcher_for("[ab]+c", max_tokens=9, stop_token_ids={AB, CALL})
    assert matcher.allowed_tokens() == [A, B]
    assert matcher.accept_token(A) and matcher.accept_token(C)
    assert matcher.allowed_tokens() == [EOS, CALL, AB]
    assert matcher.accept_token(AB) and matcher.is_finished()
    with pytest.raises(mw.ArgumentError, match="stop token 260 is past"):
        matcher_for("a", stop_token_ids=[260])
