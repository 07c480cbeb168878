"""Walks a constraint with Maskwright and XGrammar side by side, and compares their whole masks.

Each constraint gets a small vocabulary of its own markers. A walk takes only tokens that both
engines allow, and every token that just one of them allows must have a reason from the table of
differences in docs/tool-calls.md.
"""

import copy
import json
import random
import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import xgrammar

import maskwright

LONGEST_WALK = 100
EOS, PROBE = 0, 1
# The first is the stop id. The second is in no walk: it shows where XGrammar takes any token.
OWN_CONTROLS = ["<eos>", "<|¤|>", "<|other|>"]
MARKER = re.compile(r'<\|[\w "]+\|>|<｜[\w▁]+｜>|｜DSML｜|\[[A-Z_]{4,}\]|</?(?!param|func)[\w:]+>')
WORDS = ["find", "save", "query", "limit", "unit", "km", "tags", "owner", "id", "code", "ab"]
WORDS += ["name", "parameters", "null", "true", "True", '{"', '":', '",', '"}', "]}", ">\n"]
STYLE_WORDS = {
    "qwen_xml": ["<parameter=", "</parameter>"],
    "minimax_xml": ['<parameter name="', '">', "</parameter>"],
    "deepseek_xml": ['<｜DSML｜parameter name="', '" string="', 'true">', "</｜DSML｜parameter>"],
    "deepseek_v4_1_xml": ['<｜DSML｜ parameter name="', '" string="', "</｜DSML｜ parameter>"],
    "glm_xml": ["<arg_key>", "</arg_key>", "<arg_value>", "</arg_value>"],
    "kimi_k3_xml": ['<|open|>argument key="', '" type="', "<|close|>argument<|sep|>"],
}

# The differences that the text alone shows. `¦` stands before the token that one engine refuses.
AFTER_A_KEY = r'("?¦?>|</arg_key>\s*<arg_value¦?>|" string="true¦?"?>|" type="string"<\|sep\|>)'
STYLE_END = r"</(｜DSML｜ ?)?(parameter|arg_value)>"
IN_A_KEY = r'(<parameter¦?=|parameter name=¦?"|<arg_key>)[^<>]*$'
ONLY_XGRAMMAR = {
    "a long run of whitespace": r"(?=[\s¦]*¦\s)[\s¦]{66}",
    "whitespace around a constrained raw string": rf"(unit|code){AFTER_A_KEY}[\s¦a-cikm]*\s$",
    "a style's end marker in a JSON string": rf'>\s*[{{["]((?!{STYLE_END}).)*¦{STYLE_END}$',
    "the same, where a raw string has ended": rf'>\s*[{{[][^<]*"[^"<]*{STYLE_END}[^"]*¦',
    "an exponent that is too large or long": r"\d[eE][+-]?(?=[\d¦]{4,}$)",
}
ONLY_MASKWRIGHT = {
    "an escape under a pattern": r'"code"\s*:\s*"[a-c]?¦\\$',
    "Python's Booleans": r"<parameter=[^>]*>\s*¦[TF]",
}


def nodes(value):
    """Every node of a tag, outside its schemas."""
    if isinstance(value, dict):
        yield value
        value = [inner for key, inner in value.items() if key not in ("json_schema", "schema")]
    if isinstance(value, list):
        for inner in value:
            yield from nodes(inner)


def listed(value):
    return value if isinstance(value, list) else [value]


def with_named_tokens(tag):
    """`tag` with names in place of a real model's token ids."""

    def name(token):
        return f"<|{token}|>" if isinstance(token, int) else token

    for node in nodes(tag):
        if "token" in node:
            node["token"] = name(node["token"])
        for key in node.keys() & {"trigger_tokens", "exclude_tokens"}:
            node[key] = [name(token) for token in node[key]]
    return tag


def as_xgrammar_reads(value):
    """`value` without the two things that XGrammar would enforce differently at every key."""
    if isinstance(value, list):
        return [as_xgrammar_reads(inner) for inner in value]
    if not isinstance(value, dict):
        return value
    value = {key: as_xgrammar_reads(inner) for key, inner in value.items() if key != "any_order"}
    return {"type": "object", **value} if "properties" in value else value


def literals(grammar):
    found = re.findall(r'"((?:[^"\\\n]|\\.){2,40})"', re.sub(r"\[(\\.|[^]\\])*\]", "", grammar))
    return [text.replace('\\"', '"').replace("\\n", "\n") for text in found]


def texts_of(tag):
    """The fixed texts of a tag."""
    for node in nodes(tag):
        for key in node.keys() - {"type", "style", "syntax", "grammar", "pattern"}:
            yield from (text for text in listed(node[key]) if isinstance(text, str))
        yield from STYLE_WORDS.get(node.get("style"), [])
        yield from literals(node.get("grammar", ""))
        yield from MARKER.findall(node.get("pattern", "").replace("\\", ""))


def in_newer_form(tag):
    """As SGLang converts the older form for XGrammar."""
    if "structures" not in tag:
        return tag
    tags = [
        {
            "type": "tag",
            "begin": old["begin"],
            "content": {"type": "json_schema", "json_schema": old["schema"]},
            "end": old["end"],
        }
        for old in tag["structures"]
    ]
    calls = {"type": "triggered_tags", "triggers": tag["triggers"], "tags": tags}
    return {"type": "structural_tag", "format": {**calls, "at_least_one": tag["at_least_one"]}}


def without_probe_in_free_text(tag):
    tag = json.loads(json.dumps(tag))
    for node in nodes(tag):
        if node.get("type") in ("any_text", "triggered_tags", "dispatch"):
            node["excludes"] = [*node.get("excludes", []), "¤"]
        if node.get("type") in ("any_tokens", "exclude_token", "token_triggered_tags"):
            node["exclude_tokens"] = [*node.get("exclude_tokens", []), OWN_CONTROLS[PROBE]]
    return tag


class Pair:
    """One constraint, compiled by both engines for one vocabulary."""

    def __init__(self, kind, text, markers_are_controls):
        if kind != "gbnf":
            text = json.dumps(as_xgrammar_reads(json.loads(text)))
        if kind == "structural_tag":
            ours = with_named_tokens(json.loads(text))
            self.tag, text = in_newer_form(ours), json.dumps(ours)
        else:
            field = "grammar" if kind == "gbnf" else kind
            content = {"type": field, field: text if kind == "gbnf" else json.loads(text)}
            self.tag = {"type": "structural_tag", "format": content}
        texts = set(texts_of(self.tag))
        markers = {marker for text in texts for marker in MARKER.findall(text)}
        self.controls = OWN_CONTROLS + (sorted(markers) if markers_are_controls else [])
        if markers_are_controls:
            texts = {piece for text in texts for piece in MARKER.split(text)}
        patterns = [node.get("pattern", "") for node in nodes(self.tag)]
        chars = set("".join([*texts, *markers, *patterns, *WORDS]))
        chars |= set('019-+.eE[]{}:,"\\/<>&_ \n\té')
        words = (texts | markers | chars | set(WORDS)) - {"", *self.controls}
        self.tokens = self.controls + sorted(words)

        as_bytes = [word.encode() for word in sorted(words)]
        self.vocabulary = maskwright.Vocabulary([*self.controls, *as_bytes], EOS)
        # XGrammar closes the objects that say nothing of other keys.
        grammar = maskwright.Grammar.from_text(kind, text, closed_objects=True)
        self.ours = maskwright.compile(grammar, self.vocabulary)
        self.is_printed = False
        info = xgrammar.TokenizerInfo(self.tokens, stop_token_ids=[EOS])
        self.compiler = xgrammar.GrammarCompiler(info, max_threads=1)
        self.theirs = self.compiler.compile_structural_tag(json.dumps(self.tag))

    def printed(self):
        """The same pair, but Maskwright reads the EBNF that XGrammar prints for the constraint."""
        pair, grammar = copy.copy(self), maskwright.Grammar.from_gbnf(str(self.theirs.grammar))
        pair.ours, pair.is_printed = maskwright.compile(grammar, self.vocabulary), True
        return pair

    @cached_property
    def has_open_style(self):
        styled = [node for node in nodes(self.tag) if node.get("style", "json") != "json"]
        return any("additionalProperties" not in json.dumps(node) for node in styled)

    @cached_property
    def theirs_without_probe(self):
        return self.compiler.compile_structural_tag(
            json.dumps(without_probe_in_free_text(self.tag))
        )

    def walk(self, rng, counts, faults):
        """Counts the reasons for the differences on one walk, and lists those without any."""
        ours, theirs = self.ours.matcher(), xgrammar.GrammarMatcher(self.theirs)
        probing = xgrammar.GrammarMatcher(self.theirs_without_probe)
        bitmask, text = np.zeros((1, -(-len(self.tokens) // 32)), np.int32), ""
        after_control = False
        for _ in range(LONGEST_WALK):
            theirs.fill_next_token_bitmask(bitmask)
            bits = np.unpackbits(bitmask.view(np.uint8), bitorder="little")[: len(self.tokens)]
            their_ids, our_ids = set(np.flatnonzero(bits).tolist()), set(ours.allowed_tokens())
            in_class = PROBE in their_ids and probing.fork().accept_token(PROBE)
            # XGrammar may still be in a value, where Maskwright has read the start of a marker.
            after_control &= in_class
            for token in (their_ids ^ our_ids) - {PROBE}:
                difference = Difference(self, text, token)
                if token in their_ids:
                    judge, reason = "Maskwright", difference.why_refused(in_class, after_control)
                else:
                    judge, reason = "XGrammar", difference.why_allowed(theirs)
                counts[reason or "unexplained"] += 1
                if not reason:
                    faults.append(f"{judge} refuses {self.tokens[token]!r} after {text[-90:]!r}")
            shared = sorted(their_ids & our_ids - {PROBE})
            long = [token for token in shared if len(self.tokens[token]) > 1]
            if not shared:
                counts["walks that a difference ends"] += 1
                return
            token = rng.choice(long if long and rng.random() < 0.75 else shared)
            assert ours.accept_token(token) and theirs.accept_token(token)
            assert probing.accept_token(token)
            counts["masks"] += 1
            if token == EOS:
                counts["finished walks"] += 1
                return
            text += self.tokens[token]
            after_control |= in_class and token < len(self.controls)


@dataclass
class Difference:
    """A token that only one engine allows after `text`."""

    pair: Pair
    text: str
    token: int

    def follows(self, pattern):
        """Whether the text, a `¦` and the token hold a match of `pattern`."""
        return re.search(pattern, f"{self.text}¦{self.pair.tokens[self.token]}", re.DOTALL)

    def spells_a_name(self):
        whole, names = self.text + self.pair.tokens[self.token], self.pair.controls[PROBE + 2 :]
        return any(whole.endswith(name[:n]) for name in names for n in range(1, len(name) + 1))

    def repeats_a_key(self):
        whole = self.text + self.pair.tokens[self.token]
        return re.search(r'[{,]\s*("[^"]*")\s*:.*,\s*\1:?$', whole, re.DOTALL)

    def why_refused(self, in_class, after_control):
        """`in_class`: XGrammar takes any control token here as characters, not as free text."""
        is_control = self.token < len(self.pair.controls)
        if after_control or (
            is_control and self.token != EOS and (in_class or self.pair.is_printed)
        ):
            return "a control token in a value or a class"
        if not is_control and self.spells_a_name():
            return "a control token's name in a marker"
        if self.pair.is_printed:
            return None
        return "a key twice" if self.repeats_a_key() else self.first_of(ONLY_XGRAMMAR)

    def why_allowed(self, theirs):
        if self.pair.has_open_style and not self.pair.is_printed and self.follows(IN_A_KEY):
            return "an undeclared key in a style"
        if theirs.fork().accept_token(self.token):
            return "XGrammar's mask lacks a token that its matcher takes"
        return None if self.pair.is_printed else self.first_of(ONLY_MASKWRIGHT)

    def first_of(self, reasons):
        return next((name for name, pattern in reasons.items() if self.follows(pattern)), None)


def compare(kind, text, walks):
    """The counts of masks and reasons, and the differences that have no reason."""
    counts, faults = Counter(), []
    plain, rng = Pair(kind, text, markers_are_controls=False), random.Random(text)
    pairs = [plain] * walks + [plain.printed()]
    # Only in a tag does a name mean a control token.
    if kind == "structural_tag":
        pairs += [Pair(kind, text, markers_are_controls=True)] * walks
    for pair in pairs:
        pair.walk(rng, counts, faults)
    return counts, faults
