"""A conversation in which the model calls a tool. The first argument names another model."""

import sys

from transformers import AutoModelForCausalLM, AutoTokenizer

import maskwright as mw
from maskwright.transformers import Model


def weather(city: str) -> str:
    """Gives the weather in a city."""
    return f"It is snowing in {city}."


name = sys.argv[1] if sys.argv[1:] else "HuggingFaceTB/SmolLM2-360M-Instruct"
model = Model(AutoModelForCausalLM.from_pretrained(name), AutoTokenizer.from_pretrained(name))
extractor = mw.Extractor(model, max_tokens=60)

messages = [{"role": "user", "content": "What is the weather in Lisbon?"}]
reply = extractor.reply(messages, [weather], tool_choice="required", parallel=False)
messages.append(reply.message)
for call in reply.calls:
    messages.append(call.result(weather(**call.arguments)))
print(extractor.reply(messages, [weather]).content)
