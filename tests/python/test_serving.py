"""What a server needs: pickles, the compile cache and cancellation."""

import json
import pickle
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import maskwright as mw
from helpers import BYTES, EOS, accepts

LARGE = {"enum": list(range(1, 30_000))}


def test_a_pickle_of_the_first_format_still_loads():
    stored = (Path(__file__).parent / "format1.pickle").read_bytes()
    compiled, bans, pattern, tools = pickle.loads(stored)
    matcher = compiled.matcher(bans=bans)
    assert matcher.count_allowed([*b'n="1889"7', EOS]) == 10
    assert matcher.count_allowed(b'n="1985"') == 4
    assert pattern.whole_match("7").groups == {"digit": "7"}
    assert accepts(tools, '<tool_call>\n{"name": "f", "arguments": {}}\n</tool_call>')


def test_a_pickle_of_an_unknown_format_is_refused(monkeypatch):
    with monkeypatch.context() as later:
        later.setattr("maskwright._stored.FORMAT", 2)
        stored = pickle.dumps(mw.Grammar.literal("a"))
    with pytest.raises(pickle.UnpicklingError, match=r"format 2, but .* reads format 1"):
        pickle.loads(stored)


def test_deep_and_shared_parts_pickle():
    deep = shared = mw.Grammar.literal("a")
    for _ in range(200):
        deep = mw.Grammar.sequence([mw.Grammar.literal("b"), deep]).repeat(0, 1)
    for _ in range(40):
        shared = mw.Grammar.sequence([shared, shared])
    assert accepts(pickle.loads(pickle.dumps(deep)), "b" * 200 + "a")
    assert len(pickle.dumps(shared)) < 2000


def test_a_pickle_ignores_later_changes_to_the_arguments():
    formats, schema = {"x": "x"}, {"type": "string", "format": "x"}
    grammar = mw.Grammar.from_json_schema(schema, formats=formats)
    formats["x"], schema["type"] = "y", "null"
    assert accepts(pickle.loads(pickle.dumps(grammar)), '"x"')


def test_many_askers_share_one_compile():
    cache, barrier = mw.CompileCache(), threading.Barrier(6)

    def ask(_):
        barrier.wait()
        return cache.compile("json_schema", LARGE, BYTES).matcher().allowed_tokens()

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(ask, range(6))) == [list(b"123456789")] * 6
    stats = cache.stats()
    assert (stats.misses, stats.hits, stats.entries) == (1, 5, 1)


def test_the_cache_tells_requests_apart_and_its_grammars_pickle():
    cache, tools = mw.CompileCache(), [{"name": "f"}]
    for _ in range(2):
        firsts = [
            pickle.loads(pickle.dumps(compiled)).matcher().forced_bytes()
            for compiled in [
                cache.compile("regex", "[1]", BYTES),
                cache.compile_choices(["[1]"], BYTES),
                cache.compile("json_schema", {"const": [1]}, BYTES),
                cache.compile("json_schema", {"const": [1]}, BYTES, whitespace="compact"),
                cache.compile_tools(tools, "hermes", BYTES, tool_choice="required"),
                cache.compile_tools(tools, "hermes", BYTES),
            ]
        ]
        assert [first[:5] for first in firsts] == [b"1", b"[1]", b"[", b"[1]", b"<tool", b""]
    assert (cache.stats().misses, cache.stats().hits) == (6, 6)
    with pytest.raises(mw.GrammarError):
        cache.compile("regex", "(", BYTES)
    cache.clear()
    assert cache.stats().entries == 0


def test_the_cache_stays_within_its_bytes():
    cache = mw.CompileCache(100_000)
    sizes = [cache.compile("regex", f"a{{{n}}}", BYTES).memory_bytes() for n in range(300)]
    assert cache.stats().bytes <= 100_000 < sum(sizes)
    assert cache.stats().evictions > 0


def test_a_cancellation_stops_the_compiles_under_it_alone():
    cache, cancellation = mw.CompileCache(), mw.Cancellation()
    assert accepts(cancellation.run(mw.Grammar.from_json_schema, True, whitespace=0), "1")
    cancellation.cancel()
    for stopped in [cancellation, mw.Cancellation(timeout=0)]:
        assert stopped.is_cancelled()
        with pytest.raises(mw.CancelledError):
            stopped.run(cache.compile, "regex", "a", BYTES)
    assert cache.compile("regex", "a", BYTES).matcher().forced_bytes() == b"a"
    assert not mw.Cancellation(timeout=float("inf")).is_cancelled()


def test_ctrl_c_interrupts_a_compile(request):
    # A shell's background job ignores the signal, and this compile would then never end.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, earlier))
    endless = mw.Limits(compile_work=2**62, automaton_states=2**62)
    patterns = [{"pattern": f"(a|b)*a(a|b){{12}}x{n}"} for n in range(100_000)]
    text = json.dumps({"anyOf": patterns})
    timer = threading.Timer(0.2, signal.raise_signal, [signal.SIGINT])
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        mw.Grammar.from_json_schema(text, limits=endless)
    timer.join()
    assert accepts(mw.Grammar.from_regex("a"), "a")
