"""The constraints that vLLM and SGLang build for tool requests, from each of their tool parsers.

No model's tokenizer is needed: a parser only looks its markers up, and `AnyTokenizer` has them all.
"""

import itertools
import json
from types import SimpleNamespace

from sglang.srt.entrypoints.openai import protocol as sglang_protocol
from sglang.srt.function_call.function_call_parser import FunctionCallParser
from sglang.srt.parser.beam import BEAM_RESPONSE_TEMPLATE
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.entrypoints.openai.responses.protocol import ResponsesRequest
from vllm.exceptions import VLLMValidationError
from vllm.parser import cohere_command
from vllm.parser.parser_manager import ParserManager
from vllm.tool_parsers import ToolParserManager
from vllm.tool_parsers.tool_strict_level import ToolStrictLevel


def closed(**properties):
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties)[:1],
        "additionalProperties": False,
    }


PARAMETERS = {
    "find": closed(
        query={"type": "string"},
        limit={"type": "integer", "minimum": 1, "maximum": 20},
        unit={"type": "string", "enum": ["km", "mi"]},
    ),
    "save": closed(
        tags={"type": "array", "items": {"type": "boolean"}, "maxItems": 2},
        owner=closed(id={"type": ["string", "null"]}),
        code={"type": "string", "pattern": "^[a-c]{2}$"},
    ),
}
NAMED = {"type": "function", "function": {"name": "save"}}
CHOICES = ["auto", "required", NAMED]
BUILT_IN = {"type": "web_search_preview"}
BOTH = [False, True]

VLLM_PARSERS = sorted(ToolParserManager.list_registered())
SGLANG_PARSERS = sorted(FunctionCallParser.ToolCallParserEnum)


def functions(strict):
    return [
        {"name": name, "parameters": parameters, "strict": strict}
        for name, parameters in PARAMETERS.items()
    ]


def chat_tools(strict):
    return [{"type": "function", "function": function} for function in functions(strict)]


class AnyVocabulary(dict):
    """Gives an id to each name that is asked for."""

    def __missing__(self, name):
        return self.setdefault(name, len(self) + 1)

    def __contains__(self, name):
        return True

    def __bool__(self):
        return True

    def get(self, name, default=None):
        return self[name]


class AnyTokenizer:
    response_template = BEAM_RESPONSE_TEMPLATE
    all_special_tokens = all_special_ids = ()
    chat_template = eos_token = eos_token_id = bos_token = None

    def __init__(self):
        self.vocab, self.init_kwargs = AnyVocabulary(), {}
        self.control_ids = self.vocab
        roles = ["reasoning_open_id", "function_open_id", "function_close_id", "close_id"]
        self.control_protocol = SimpleNamespace(**{role: self.vocab[role] for role in roles})

    def get_vocab(self):
        return self.vocab

    def get_added_vocab(self):
        return {}

    def convert_tokens_to_ids(self, name):
        return self.vocab[name]

    def encode(self, text, **_):
        return [self.vocab[text]]

    def decode(self, ids, **_):
        return "".join(list(self.vocab)[token - 1] for token in ids)


def vllm_requests(name):
    for choice, strict, parallel in itertools.product(CHOICES, BOTH, BOTH):
        yield ChatCompletionRequest(
            messages=[], tools=chat_tools(strict), tool_choice=choice, parallel_tool_calls=parallel
        )
    # This parser cannot read the tools of the Responses API.
    if name == "hy_v4":
        return
    for choice, strict in itertools.product(CHOICES[:2], BOTH):
        tools = [{"type": "function", **function} for function in functions(strict)]
        yield ResponsesRequest(input="", tools=[*tools, BUILT_IN], tool_choice=choice)


def from_vllm(name):
    """Each constraint as its kind and its text."""
    if name.startswith("cohere"):
        # Its parser takes the tag's style from the model's architecture, and ignores the choice.
        for architecture in cohere_command.MODEL_TO_TAG_STYLE:
            for schema in [None, PARAMETERS["find"]]:
                yield (
                    "structural_tag",
                    cohere_command.convert_schema_to_structural_tags(
                        schema=schema, tools=chat_tools(True), model_architecture=architecture
                    ),
                )
        return
    parser_class = ParserManager.get_parser(
        name, enable_auto_tools=True, is_harmony=name == "openai", tool_strict_level="function"
    )
    for reasoning in BOTH:
        for request in vllm_requests(name):
            tokenizer, switch = AnyTokenizer(), {"enable_thinking": reasoning}
            parser = parser_class(tokenizer, request.tools, chat_template_kwargs=switch)
            if name == "beam":
                parser.set_prompt_token_ids(tokenizer.encode("<|start|>assistant"))
            # `adjust_request` leaves the reasoning out of most tags.
            tag = parser.tool_parser.get_structural_tag(
                request, reasoning=reasoning, strict_level=ToolStrictLevel.FUNCTION
            )
            if tag is not None:
                yield "structural_tag", json.dumps(tag.model_dump())
            try:
                outputs = parser.adjust_request(request).extract_structured_outputs()
            except VLLMValidationError:
                # The server refuses this request before any engine sees it.
                continue
            if outputs is None:
                continue
            if outputs.structural_tag:
                yield "structural_tag", outputs.structural_tag
            else:
                yield "json_schema", json.dumps(outputs.json)


def from_sglang(name):
    """Each constraint as its kind and its text."""
    named = sglang_protocol.ToolChoice(**NAMED)
    for choice, strict, reasoning, parallel in itertools.product(
        ["auto", "required", named], BOTH, BOTH, BOTH
    ):
        tools = [sglang_protocol.Tool(**tool) for tool in chat_tools(strict)]
        parser = FunctionCallParser(tools, name, AnyTokenizer(), choice)
        try:
            constraint = parser.get_structure_constraint(choice, parallel, reasoning)
        except ValueError:
            # The server refuses this request before any engine sees it.
            continue
        if constraint is None:
            continue
        kind, value = constraint
        if kind == "structural_tag":
            yield kind, value.model_dump_json(by_alias=True)
        elif kind == "json_schema":
            yield kind, json.dumps(value)
        else:
            yield "gbnf", value
