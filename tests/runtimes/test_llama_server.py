"""llama.cpp's own server behind `maskwright-llama-server`, with OpenAI's client.

`.ci/runtimes` puts the model in the current folder, and both programs on the PATH.
"""

import json
import os
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import httpx2
import openai
import pytest
from checks import PERSON, QUESTION, UNIQUE, validated

KEY = "a key"
STUBBORN = "Write the number 1 five times, as a JSON list."
# The server has no budget, so the longest text of this schema has to fit in MAX_TOKENS.
SHORT_UNIQUE = UNIQUE | {"maxItems": 3, "items": UNIQUE["items"] | {"minimum": 0, "maximum": 20}}
MAX_TOKENS = 700
# It opens the model's reasoning, as the templates of many models do.
THINKING = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n"
    "{% if m.reasoning_content %}<think>{{ m.reasoning_content }}</think>{% endif %}"
    "{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n<think>{% endif %}"
)


def launch(*arguments, **options):
    command = ["maskwright-llama-server", "--port", "0", *arguments]
    return subprocess.Popen(command, text=True, **options)


def serve(folder, *arguments):
    log = folder / "log"
    with log.open("w") as file:
        options = ["--model", "model.gguf", "--ctx-size", "4096", "--threads", "1", "--offline"]
        server = launch(*options, "--api-key", KEY, *arguments, stderr=file)
    try:
        for _ in range(600):
            time.sleep(0.1)
            assert server.poll() is None, log.read_text()
            address = re.search(r"maskwright: listening on (\S+)\n", log.read_text())
            if address and httpx2.get(f"{address[1]}/health", trust_env=False).is_success:
                break
        http = httpx2.Client(trust_env=False)
        yield openai.OpenAI(base_url=f"{address[1]}/v1", api_key=KEY, http_client=http)
    finally:
        server.terminate()
        assert server.wait(30) == 0
    assert "is not valid" not in log.read_text()


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    yield from serve(tmp_path_factory.mktemp("plain"))


@pytest.fixture
def thinker(tmp_path):
    yield from serve(tmp_path, "--chat-template", THINKING, "--reasoning-budget", "8")


def chat(client, question, schema=None, **options):
    if schema is not None:
        wrapper = {"name": "answer", "schema": schema}
        options["response_format"] = {"type": "json_schema", "json_schema": wrapper}
    messages = [{"role": "user", "content": question}]
    options = {"temperature": 0, "max_tokens": MAX_TOKENS} | options
    return client.chat.completions.create(model="any", messages=messages, **options)


def answer(*arguments, **options):
    return chat(*arguments, **options).choices[0].message.content


def test_a_schema_gives_a_valid_answer_whole_and_as_a_stream(client):
    text = answer(client, QUESTION, PERSON)
    assert validated(text, PERSON)["name"] == "Maria Silva"
    chunks = [it.choices[0].delta.content for it in chat(client, QUESTION, PERSON, stream=True)]
    assert len(chunks) > 10
    assert json.loads("".join(filter(None, chunks))) == json.loads(text)


def test_what_gbnf_cannot_say_holds_for_requests_side_by_side(client):
    def ask(seed):
        return answer(client, STUBBORN, SHORT_UNIQUE, temperature=1.5, seed=seed)

    with ThreadPoolExecutor(4) as pool:
        for text in pool.map(ask, range(6)):
            validated(text, SHORT_UNIQUE)


def test_a_long_max_length(client):
    city = {"type": "string", "maxLength": 10000}
    schema = {"type": "object", "properties": {"city": city}, "required": ["city"]}
    assert validated(answer(client, QUESTION, schema), schema).keys() == {"city"}


def test_each_place_of_a_schema(client):
    for body in [
        {"json_schema": SHORT_UNIQUE},
        {"response_format": {"type": "json_object", "schema": SHORT_UNIQUE}},
        {"response_format": {"type": "json_object"}, "json_schema": SHORT_UNIQUE},
    ]:
        validated(answer(client, STUBBORN, extra_body=body), SHORT_UNIQUE)
    body = {"json_schema": SHORT_UNIQUE, "temperature": 0, "max_tokens": MAX_TOKENS}
    completion = client.completions.create(model="any", prompt="[1, 1, 1]\n", extra_body=body)
    validated(completion.choices[0].text, SHORT_UNIQUE)
    assert "name" in json.loads(answer(client, QUESTION, response_format={"type": "json_object"}))


def test_a_grammar_is_ours_and_a_request_without_one_is_free(client):
    # llama.cpp itself has no such macro.
    grammar = 'root ::= "Year " Regex("19[0-9]{2}")'
    assert re.fullmatch(r"Year 19\d\d", answer(client, "When?", extra_body={"grammar": grammar}))
    assert "Lisbon" in answer(client, "What is the capital of Portugal?", max_tokens=20)


def test_other_grammars_keep_llama_cpps_own_sampler(tmp_path):
    for client in serve(tmp_path, "--grammar", 'root ::= "yes"'):
        assert client.completions.create(model="any", prompt="No?").choices[0].text == "yes"
    assert "use Maskwright" not in (tmp_path / "log").read_text()


def test_the_model_reasons_before_a_valid_answer(thinker):
    message = chat(thinker, STUBBORN, SHORT_UNIQUE).choices[0].message
    assert message.reasoning_content
    validated(message.content, SHORT_UNIQUE)


@pytest.mark.parametrize("stream", [False, True])
def test_a_bad_constraint_gets_a_400_that_names_its_place(client, stream):
    with pytest.raises(openai.BadRequestError, match=r"(?s)response_format.*/properties/a/type"):
        chat(client, "Hello", {"properties": {"a": {"type": "no such"}}}, stream=stream)
    with pytest.raises(openai.BadRequestError, match="line 2, column 7"):
        chat(client, "Hello", extra_body={"grammar": 'root ::= a\na ::= "'}, stream=stream)


def test_the_key_is_still_checked(client):
    with pytest.raises(openai.AuthenticationError):
        chat(client.with_options(api_key="another"), QUESTION, PERSON)


@pytest.mark.parametrize(
    "arguments, server, words",
    [
        (["--port", "high"], "llama-server", "`high` is not a port"),
        (["--host"], "llama-server", "--host needs a value"),
        (["--ssl-key-file", "key"], "llama-server", "TLS is not supported"),
        ([], "/no/such/server", "cannot run /no/such/server"),
        ([], "true", "true is a script or a static build"),
    ],
)
def test_a_start_that_cannot_work_says_why(arguments, server, words):
    env = os.environ | {"MASKWRIGHT_LLAMA_SERVER": server}
    launcher = launch(*arguments, env=env, stderr=subprocess.PIPE)
    assert words in launcher.communicate(timeout=30)[1]
    assert launcher.returncode == 1
