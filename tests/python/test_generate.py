from typing import Annotated

import numpy as np
import pydantic
import pytest

import maskwright as mw
from helpers import BYTES, EOS


class Parrot(mw.LanguageModel):
    """Wants to write `answer` and stop, whatever it is asked."""

    vocabulary = BYTES

    def __init__(self, answer):
        self.answer, self.reads = [*answer.encode(), EOS], []

    def prompt(self, text):
        return [0]

    def new_context(self):
        return []

    def logits(self, context, tokens):
        self.reads.append(tokens)
        context.extend(tokens)
        logits = np.zeros(BYTES.size, np.float32)
        logits[self.answer[min(len(context), len(self.answer)) - 1]] = 20
        return logits


def compiled(regex):
    return mw.compile(mw.Grammar.from_regex(regex), BYTES)


def test_forced_tokens_skip_the_model_and_the_stream_sees_all():
    model, steps = Parrot("x=é7"), []
    output = mw.generate(model, compiled(r"x=[éè]\d+"), "?", stream=steps.append)
    assert (output.text, output.stop, output.is_complete) == ("x=é7", "end_of_sequence", True)
    assert output.token_ids == [step.token_id for step in steps] == model.answer
    assert [step.text for step in steps] == ["x", "=", "", "é", "7", ""]
    assert [step.is_forced for step in steps] == [True] * 3 + [False] * 3
    assert (model.reads[0], output.forward_passes) == ([0, *model.answer[:3]], 3)


@pytest.mark.parametrize(
    ("options", "text", "stop"),
    [
        ({"max_tokens": 4}, "12.", "nothing_more"),
        ({"max_tokens": 4, "budget": False}, "1234", "max_tokens"),
        ({"bans": mw.Bans(["3"])}, "12.", "nothing_more"),
        ({"logit_bias": {ord("2"): -np.inf}, "temperature": 0}, "1.", "nothing_more"),
        ({"stream": lambda step: step.text == "2"}, "12", "cancelled"),
    ],
)
def test_options(options, text, stop):
    output = mw.generate(Parrot("12345."), compiled(r"\d+\."), [0], **options)
    assert (output.text, output.stop) == (text, stop)


def test_the_context_and_the_least_length_count():
    model = Parrot("12345")
    assert mw.generate(model, compiled(r"\d+"), [0], min_tokens=7).text == "1234500"
    model.context_tokens = 3
    assert mw.generate(model, compiled(r"\d+"), [0], budget=False).stop == "context_full"


def test_an_explanation_says_what_the_model_wanted():
    steps = []
    mw.generate(Parrot("x"), compiled(r"\d"), [0], explain=True, stream=steps.append)
    why = steps[0].explanation
    assert (why.wanted, why.is_overruled, why.removed) == (ord("x"), True, pytest.approx(1))


def test_rows_of_a_batch_fail_alone():
    class Choosy(Parrot):
        def batch_logits(self, rows):
            return [KeyError("no") if 9 in row[1] else self.logits(*row) for row in rows]

    digits, rows = compiled(r"\d\d"), []
    generations = [
        mw.Generation(digits, [9]),
        mw.Generation(digits, [0]),
        mw.Generation(digits, [0], max_tokens=1),
    ]
    with pytest.raises(mw.BatchError) as failure:
        mw.generate_batch(Choosy("42"), generations, stream=lambda step: rows.append(step.row))
    refused, output, too_short = failure.value.results
    assert (type(refused), str(refused)) == (mw.ModelError, "KeyError: 'no'")
    assert (output.text, too_short.needed_tokens, rows) == ("42", 3, [1, 1, 1])


def test_an_exception_in_a_callback_is_raised_as_it_is():
    def interrupt(*_):
        raise KeyboardInterrupt

    model, digits = Parrot("1"), compiled(r"\d+")
    with pytest.raises(KeyboardInterrupt):
        mw.generate(model, digits, [0], stream=interrupt)
    model.logits = lambda context, tokens: np.zeros(BYTES.size)
    with pytest.raises(TypeError, match="float32"):
        mw.generate(model, digits, [0])
    model.new_context = interrupt
    with pytest.raises(KeyboardInterrupt):
        mw.generate(model, digits, [0])


class Finding(pydantic.BaseModel):
    count: int = pydantic.Field(le=5)
    evidence: str = pydantic.Field(json_schema_extra={"format": "quote"})


def test_typed_extraction_overrules_the_model():
    extractor = mw.Extractor(Parrot('{"count":9,"evidence":"1999"}'), max_tokens=60)
    quotes = mw.Quotes("Built in 1889.", r"\d{4}")
    found = extractor.extract(Finding, "?", formats={"quote": quotes}, whitespace="compact")
    assert found.count <= 5 and found.evidence == "1889"
    assert extractor.last_output.is_complete
    assert mw.Extractor(Parrot("[1,2]")).extract(tuple[int, int], "?") == (1, 2)


def test_an_extractor_refuses_escaped_digits_unless_the_caller_allows_them():
    digit = Annotated[str, pydantic.Field(pattern="^[0-9]$")]
    extractor = mw.Extractor(Parrot(r'"\u0032"'), max_tokens=20)
    extractor.extract(digit, "?")
    assert "\\" not in extractor.last_output.text
    extractor.extract(digit, "?", plain_ascii=False)
    assert extractor.last_output.text == r'"\u0032"'


def test_an_extractor_warns_at_the_line_that_called_it():
    short = Annotated[str, pydantic.Field(json_schema_extra={"maxlength": 3})]
    extractor = mw.Extractor(Parrot('"a"'))
    with pytest.warns(UserWarning, match="at /maxlength: .* `maxLength`") as caught:
        extractor.extract(short, "?")
        extractor.text(mw.Grammar.from_json_schema({"maxlength": 3, "type": "string"}), "?")
    assert [warning.filename for warning in caught] == [__file__] * 2


def test_groups_and_quotes():
    extractor = mw.Extractor(Parrot("1985"))
    found = extractor.regex(r"(?<century>\d\d)\d\d(?<era>BC)?", "?")
    assert found == mw.Match("1985", {"century": "19", "era": None})
    assert extractor.quote(mw.Quotes("Né en 1985"), "?") == mw.Quote("1985", 6, 10)
    with pytest.raises(mw.BudgetError, match="cut short after 2 tokens"):
        mw.Extractor(Parrot("1985"), max_tokens=2, budget=False).regex(r"\d{4}", "?")
