"""Starts `vllm serve` with Maskwright, and drives it with the `openai` client.

`check` sends every kind of request and judges each output. `speculate` does that again, on a server
with n-gram speculation, and `draft` on one with our drafts. `speed` compares tokens a second with
and without a constraint.
"""

import argparse
import contextlib
import json
import math
import os
import re
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jsonschema
import openai
import psutil
from judging import COLOURS, IMPOSSIBLE, MODEL, OLDER_TAG, PERSON, SLOPPY, TAG

ENVIRONMENT = {
    "MASKWRIGHT_VLLM": "1",
    "VLLM_CPU_KVCACHE_SPACE": "1",
    "GLOO_SOCKET_IFNAME": "lo",
    "VLLM_HOST_IP": "127.0.0.1",
    "VLLM_NO_USAGE_STATS": "1",
    # Threads that spin make a busy machine crawl, and would count as the server's work.
    "OMP_WAIT_POLICY": "PASSIVE",
}
FLAGS = ["--host", "127.0.0.1", "--dtype", "float32", "--enforce-eager", "--max-model-len", "2048"]
JOBS = ["check", "speculate", "draft", "speed"]
NGRAM = {"method": "ngram", "num_speculative_tokens": 3, "prompt_lookup_max": 3}
DRAFTS = {"method": "maskwright"}
TOOL_FLAGS = ["--enable-auto-tool-choice", "--tool-call-parser", "pythonic"]
FINISH = {"maskwright_finish_within_max_tokens": True}
MARIA = "Describe in JSON: Maria Silva is a 34-year-old nurse."


@contextlib.contextmanager
def serving(*flags, model=MODEL):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [Path(sys.executable).with_name("vllm"), "serve", model, "--port", str(port)]
    with tempfile.NamedTemporaryFile(prefix="vllm-", suffix=".log", delete=False) as log:
        print(f"Starting vLLM, which logs to {log.name}", flush=True)
        process = subprocess.Popen(
            [*command, *FLAGS, *flags],
            env={**os.environ, **ENVIRONMENT},
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        server = Server(process, f"http://127.0.0.1:{port}", model)
        server.wait()
        yield server
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGTERM)
        process.wait()


class Server:
    def __init__(self, process, address, model):
        self.process, self.address, self.model = process, address, model
        self.client = openai.OpenAI(base_url=f"{address}/v1", api_key="none", max_retries=0)

    def wait(self):
        while self.process.poll() is None:
            with contextlib.suppress(openai.APIConnectionError):
                return self.client.models.list()
            time.sleep(1)
        raise SystemExit("vLLM stopped as it started")

    def chat(self, prompt, max_tokens=48, temperature=0, extra=None, **arguments):
        return self.client.chat.completions.create(
            model=self.model,
            messages=[{"role": "user", "content": prompt}],
            max_tokens=max_tokens,
            temperature=temperature,
            extra_body=extra,
            **arguments,
        )

    def text(self, prompt, constraint=None, xargs=None, extra=None, **arguments):
        """An output, which must have finished."""
        extra = {"structured_outputs": constraint, "vllm_xargs": xargs, **(extra or {})}
        (choice,) = self.chat(prompt, extra=extra, **arguments).choices
        assert choice.finish_reason == "stop", choice
        return choice.message.content

    def counter(self, name):
        with urllib.request.urlopen(f"{self.address}/metrics") as response:
            return float(re.search(rf"^{name}\S* (\S+)$", response.read().decode(), re.M)[1])

    def cpu_seconds(self):
        first = psutil.Process(self.process.pid)
        return sum(sum(it.cpu_times()[:2]) for it in [first, *first.children(recursive=True)])


def valid(text, schema):
    jsonschema.validate(json.loads(text), schema, format_checker=jsonschema.FormatChecker())
    return text


def matching(text, regex):
    assert re.fullmatch(regex, text, re.S), text
    return text


def as_format(schema):
    return {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}


def json_schema(server):
    return valid(server.text(MARIA, response_format=as_format(PERSON)), PERSON)


def unique_items(server):
    return valid(server.text('Repeat: ["red", "red", "red"]', {"json": COLOURS}), COLOURS)


def json_object(server):
    text = server.text(MARIA, xargs=FINISH, max_tokens=24, response_format={"type": "json_object"})
    return valid(text, {"type": "object"})


def regex(server):
    date = r"\d{4}-\d{2}-\d{2}"
    return matching(server.text("When did Apollo 11 land?", {"regex": date}), date)


def choice(server):
    return matching(server.text("Is water wet?", {"choice": ["Yes.", "No|"]}), r"Yes\.|No\|")


def grammars(server):
    gbnf, lark = 'root ::= [0-9] (" + " [0-9]){2}', 'start: D (" + " D)~2\nD: /[0-9]/'
    texts = [server.text("Write a sum.", {"grammar": grammar}) for grammar in (gbnf, lark)]
    return [matching(text, r"\d \+ \d \+ \d") for text in texts]


def structural_tags(server):
    texts = []
    for tag in (TAG, OLDER_TAG):
        # The older form leaves it to the model whether to call, so the prompt leads it there.
        prompt = 'Again: <f>["red", "red"]</f>\n' * 3 + "Again:"
        extra = {"structured_outputs": {"structural_tag": json.dumps(tag)}, "vllm_xargs": FINISH}
        (choice,) = server.client.completions.create(
            model=MODEL, prompt=prompt, max_tokens=24, temperature=0, extra_body=extra
        ).choices
        calls = re.findall("<f>(.*?)</f>", choice.text, re.S)
        assert choice.finish_reason == "stop" and len(calls) == choice.text.count("<f>") > 0, choice
        texts += [valid(call, COLOURS) for call in calls]
    return [*texts, matching(server.text("Name three colours.", response_format=TAG), "<f>.*</f>")]


def streaming(server):
    chunks = [
        it.choices[0] for it in server.chat(MARIA, response_format=as_format(PERSON), stream=True)
    ]
    assert len(chunks) > 3 and chunks[-1].finish_reason == "stop"
    return valid("".join(chunk.delta.content or "" for chunk in chunks), PERSON)


def named_tool_call(server):
    tools = [{"type": "function", "function": {"name": "add_person", "parameters": PERSON}}]
    named = {"type": "function", "function": {"name": "add_person"}}
    (call,) = server.chat(MARIA, tools=tools, tool_choice=named).choices[0].message.tool_calls
    assert call.function.name == "add_person"
    return valid(call.function.arguments, PERSON)


def stop_tokens(server):
    """The model wants a comma after each digit, but that may only end a complete text."""
    comma, regex = 28, "[0-9,]{5}"
    extra = {"structured_outputs": {"regex": regex}, "stop_token_ids": [comma]}
    (choice,) = server.client.completions.create(
        model=MODEL, prompt="1,2,3,4,5,", temperature=0, extra_body=extra
    ).choices
    assert choice.finish_reason == "stop", choice
    return matching(choice.text[:5], regex), choice.stop_reason


def min_tokens(server):
    return matching(server.text("Yes?", {"choice": ["Yes"]}, extra={"min_tokens": 20}), "Yes")


def speculation(server):
    counter = "vllm:spec_decode_num_accepted_tokens_total"
    before = server.counter(counter)
    prompt = 'Copy this: {"name": "Maria Antonia da Silva Santos", "age": 34}'
    text = valid(server.text(prompt, {"json": PERSON}), PERSON)
    accepted = server.counter(counter) - before
    assert accepted > 0
    return f"{text}, with {accepted:.0f} drafted tokens"


def no_drafts(server):
    """A request without a constraint takes no slot for drafts."""
    counter = "vllm:spec_decode_num_draft_tokens_total"
    before = server.counter(counter)
    text = server.chat("Repeat: a b c a b c a b c", 12).choices[0].message.content
    assert server.counter(counter) == before
    return text


def sampled_drafts(server):
    """The drafted key has to come as often as the model's own odds say, at this temperature."""
    heat, runs, counter = 1.5, 80, "vllm:spec_decode_num_draft_tokens_total"
    keys = {"x": {"const": 1}, "y": {"const": 1}}
    schema = {"type": "object", "properties": keys, "minProperties": 1}
    extra = {"structured_outputs": {"json": schema, "disable_any_whitespace": True}}
    prompt = "".join(f'{{"{key}":1}}\n' for key in "xyyxxy")

    def ask(**arguments):
        create = server.client.completions.create
        return create(model=MODEL, prompt=prompt, extra_body=extra, **arguments).choices

    (greedy,) = ask(max_tokens=2, temperature=0, logprobs=20)
    odds = greedy.logprobs.top_logprobs[1]
    expected = 1 / (1 + math.exp((odds["y"] - odds["x"]) / heat))
    before, seconds = server.counter(counter), []
    # A small batch makes drafts worth their cost.
    for seed in range(0, runs, 2):
        choices = ask(max_tokens=5, temperature=heat, n=2, seed=seed, logprobs=0)
        seconds += [it.logprobs.tokens[1] for it in choices if it.logprobs.tokens[0] == '{"']
    drafted, share = server.counter(counter) - before, seconds.count("x") / len(seconds)
    assert drafted > len(seconds) / 4 and set(seconds) == set(keys), (drafted, seconds)
    assert abs(share - expected) < 4 * math.sqrt(expected * (1 - expected) / len(seconds))
    return f"{share:.2f} of {len(seconds)}, for {expected:.2f}, with {drafted:.0f} drafted tokens"


def refusal(server):
    try:
        server.text(MARIA, response_format=as_format(IMPOSSIBLE))
    except openai.BadRequestError as error:
        assert "/properties/age" in error.body["message"], error
        return error.body["message"]
    raise AssertionError("an impossible schema was served")


def sloppy_schema(server):
    text = server.text("Name a number.", {"json": {**SLOPPY, "maximum": 9}})
    return valid(text, {"type": "integer", "minimum": 3, "maximum": 9})


def failure_in_a_step(server):
    """SmolLM2 has no token for the third byte, which validation does not reach."""
    try:
        text = server.text("Hi", {"regex": r"ab\x04"})
    except openai.InternalServerError as error:
        return error.body["message"]
    raise AssertionError(f"{text!r} was served")


VALUES = [
    {"type": "string", "format": "date"},
    {"type": "integer", "minimum": 100, "maximum": 999, "multipleOf": 7},
    {"type": "string", "pattern": "^[A-Z]{2}-[0-9]+$", "maxLength": 6},
    {"type": "array", "items": {"type": "integer"}, "uniqueItems": True, "minItems": 2},
    {"oneOf": [{"type": "integer"}, {"type": "number", "minimum": 2}]},
    {"type": "string", "not": {"const": ""}},
    COLOURS,
    PERSON,
]


def one_of_many(server, number, hottest):
    key = f"value{number}"
    properties = {key: VALUES[number % len(VALUES)], "sure": {"type": "boolean"}}
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    is_compact = number % 3 == 0
    text = server.text(
        "Answer in JSON.",
        {"json": schema, "disable_any_whitespace": is_compact},
        {**FINISH, "maskwright_key_order": ["declared", "any"][number // 8]},
        max_tokens=32 + number,
        temperature=hottest * number / 15,
        top_p=1 - number / 40,
        seed=number,
    )
    assert not (is_compact and re.search(r"\s", re.sub(r'"(\\.|[^"\\])*"', "", text))), text
    return valid(text, schema)


def concurrent(server, hottest=1.25):
    with ThreadPoolExecutor(18) as pool:
        good = [pool.submit(one_of_many, server, number, hottest) for number in range(16)]
        bad = [pool.submit(case, server) for case in (refusal, failure_in_a_step)]
    return f"{len({it.result() for it in good})} outputs, beside {[it.result() for it in bad]}"


def concurrent_and_greedy(server):
    """vLLM 0.32's CPU kernels leave a draft's temperature uninitialised, and then draw token 0."""
    return concurrent(server, hottest=0)


CHECKS = [
    json_schema,
    unique_items,
    json_object,
    regex,
    choice,
    grammars,
    structural_tags,
    streaming,
    named_tool_call,
    stop_tokens,
    min_tokens,
    sloppy_schema,
]


def check(server, cases):
    failures = 0
    for case in cases:
        try:
            print(f"ok      {case.__name__}: {case(server)!r}", flush=True)
        except Exception as error:
            failures += 1
            print(f"FAILED  {case.__name__}: {error!r}", flush=True)
    return failures


def timed(server, requests, constraint):
    """Tokens a second, and the server's CPU milliseconds for each token."""
    extra = {"structured_outputs": constraint, "ignore_eos": True}

    def write(seed):
        return server.chat(
            "List people in JSON.", 32, 0.7, extra, seed=seed
        ).usage.completion_tokens

    cpu, began = server.cpu_seconds(), time.perf_counter()
    with ThreadPoolExecutor(requests) as pool:
        tokens = sum(pool.map(write, range(requests)))
    return tokens / (time.perf_counter() - began), 1000 * (server.cpu_seconds() - cpu) / tokens


def speed(server, rounds):
    # No output of this schema ends early, so both sides write the same number of tokens.
    sides = {"none": None, "schema": {"json": {"type": "array", "items": PERSON, "minItems": 50}}}
    server.chat("Warm up.", 4, 0.7, {"structured_outputs": sides["schema"]})
    print("requests  constraint  tokens/s (least to most)  CPU ms/token")
    for requests in (1, 16):
        runs = {name: [] for name in sides}
        for turn in range(rounds):
            for name in sorted(sides, reverse=turn % 2 == 1):
                runs[name].append(timed(server, requests, sides[name]))
        for name, figures in runs.items():
            rates, costs = zip(*figures, strict=True)
            spread = f"{statistics.median(rates):.1f} ({min(rates):.1f} to {max(rates):.1f})"
            cost = statistics.median(costs)
            print(f"{requests:8}  {name:10}  {spread:24}  {cost:.1f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=JOBS, help="a job; the default is all")
    parser.add_argument("--rounds", type=int, default=5, help="timed runs of each side, in turns")
    arguments = parser.parse_args()
    jobs, failures = arguments.only or JOBS, 0
    if "check" in jobs or "speed" in jobs:
        with serving(*TOOL_FLAGS) as server:
            if "check" in jobs:
                failures += check(server, [*CHECKS, concurrent])
            if "speed" in jobs:
                speed(server, arguments.rounds)
    if "speculate" in jobs:
        with serving("--speculative-config", json.dumps(NGRAM), *TOOL_FLAGS) as server:
            failures += check(server, [*CHECKS, speculation, concurrent_and_greedy])
    if "draft" in jobs:
        with serving("--speculative-config", json.dumps(DRAFTS), *TOOL_FLAGS) as server:
            failures += check(server, [*CHECKS, speculation, no_drafts, sampled_drafts, concurrent])
    return min(failures, 1)


if __name__ == "__main__":
    # The client deprecates plain completions, which vLLM still serves.
    warnings.filterwarnings("ignore", "deprecated", DeprecationWarning)
    sys.exit(main())
