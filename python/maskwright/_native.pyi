from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ParamSpec, SupportsIndex, TypeAlias, TypeVar, final

import numpy as np
from numpy.typing import NDArray

from . import _vocabulary
from ._bitmask import Array
from ._errors import Error, PlaceFields
from ._limits import Limits

__all__ = [
    "VERSION",
    "Bans",
    "Cancellation",
    "Chat",
    "CompileCache",
    "CompiledGrammar",
    "Generation",
    "Grammar",
    "Matcher",
    "Options",
    "Pattern",
    "Quotes",
    "Sampler",
    "SamplerOptions",
    "TextGenerator",
    "ToolFormat",
    "Vocabulary",
    "apply_bitmask",
    "default_limits",
    "fill_bitmasks",
    "format_for_template",
    "generate_batch",
    "panic",
    "sample_batch",
    "simd_path",
]

_Ids: TypeAlias = Iterable[SupportsIndex] | Array
_P = ParamSpec("_P")
_T = TypeVar("_T")

VERSION: str

@final
class Matcher:
    @property
    def vocabulary(self) -> _vocabulary.Vocabulary: ...
    def fill_bitmask(self, bitmask: Array, row: SupportsIndex = 0) -> None: ...
    def allowed_tokens(self) -> list[int]: ...
    def accept_token(self, token_id: SupportsIndex) -> bool: ...
    def rollback(self, tokens: SupportsIndex = 1) -> None: ...
    def reset(self) -> None: ...
    def fork(self) -> Matcher: ...
    def __copy__(self) -> Matcher: ...
    def __deepcopy__(self, memo: object, /) -> Matcher: ...
    def is_complete(self) -> bool: ...
    def is_finished(self) -> bool: ...
    def accepted_tokens(self) -> int: ...
    def budget_shaped(self) -> bool: ...
    def forced_bytes(self) -> bytes: ...
    def forced_tokens(self) -> list[int]: ...
    def count_allowed(self, draft: _Ids) -> int: ...
    def fill_draft_bitmasks(self, draft: _Ids, bitmask: Array, row: SupportsIndex = 0) -> int: ...
    def fill_tree_bitmasks(
        self,
        tokens: _Ids,
        parents: Iterable[SupportsIndex | None] | Array,
        bitmask: Array,
        row: SupportsIndex = 0,
    ) -> list[bool]: ...

@final
class Sampler:
    def __new__(
        cls,
        *,
        temperature: float = 1.0,
        top_k: int = 0,
        top_p: float = 1.0,
        min_p: float = 0.0,
        logit_bias: Mapping[int, float] | None = None,
        repetition_penalty: float = 1.0,
        frequency_penalty: float = 0.0,
        presence_penalty: float = 0.0,
        seed: int | None = None,
        prompt: _Ids | None = None,
    ) -> Sampler: ...
    def sample(
        self, logits: Array, bitmask: Array | None = None, row: SupportsIndex = 0
    ) -> int: ...
    def probabilities(
        self, logits: Array, bitmask: Array | None = None, row: SupportsIndex = 0
    ) -> NDArray[np.float32]: ...
    def log_probabilities(
        self, logits: Array, bitmask: Array | None = None, row: SupportsIndex = 0
    ) -> NDArray[np.float32]: ...
    def top(
        self, count: int, logits: Array, bitmask: Array | None = None, row: SupportsIndex = 0
    ) -> list[tuple[int, float]]: ...
    def accept(self, token_id: SupportsIndex) -> None: ...
    def rollback(self, tokens: SupportsIndex = 1) -> None: ...
    def fork(self) -> Sampler: ...

@final
class Cancellation:
    def __new__(cls, timeout: float | None = None) -> Cancellation: ...
    def cancel(self) -> None: ...
    def is_cancelled(self) -> bool: ...
    def run(self, function: Callable[_P, _T], /, *args: _P.args, **kwargs: _P.kwargs) -> _T: ...

def fill_bitmasks(
    matchers: Iterable[Matcher | None],
    bitmask: Array,
    rows: _Ids | None = None,
    *,
    threads: int | None = None,
) -> None: ...
def sample_batch(
    logits: Array,
    samplers: Sequence[Sampler],
    matchers: Iterable[Matcher | None] | None = None,
    *,
    threads: int | None = None,
) -> list[int]: ...
def simd_path() -> str: ...

# The rest is for the package's own modules.

@final
class Vocabulary:
    @staticmethod
    def from_tokens(
        tokens: Iterable[bytes | str | None], eos: _Ids, drops_leading_space: bool
    ) -> Vocabulary: ...
    @staticmethod
    def from_file(path: str, eos: _Ids) -> Vocabulary: ...
    @staticmethod
    def from_tokenizer_json(text: str, eos: _Ids) -> Vocabulary: ...
    @staticmethod
    def from_tiktoken(ranks: str, specials: list[tuple[str, int]], eos: _Ids) -> Vocabulary: ...
    def size(self) -> int: ...
    def eos_ids(self) -> list[int]: ...
    def fill_eos_bitmask(self, bitmask: Any, row: int) -> None: ...
    def drops_leading_space(self) -> bool: ...
    def text(self, token: SupportsIndex) -> bytes | None: ...
    def controls(self) -> list[tuple[int, str]]: ...
    def prepare(self) -> None: ...
    def set_encoder(self, encode: Callable[[str], Iterable[int]]) -> None: ...

@final
class Options:
    def __new__(
        cls,
        *,
        regex_dialect: str | None = None,
        key_order: str | None = None,
        whitespace: int | str | tuple[str, str] | None = None,
        closed_objects: bool = False,
        escaped_constants: bool = False,
        plain_ascii: bool = False,
        nullable: bool = False,
        longest_match: bool = True,
        lenient: bool | None = None,
        formats: dict[str, str | Quotes] | None = None,
        documents: dict[str, str] | None = None,
        limits: Limits | None = None,
    ) -> Options: ...

@final
class Grammar:
    @staticmethod
    def text(kind: str, text: str, options: Options) -> Grammar: ...
    @staticmethod
    def choices(texts: list[str], options: Options) -> Grammar: ...
    @staticmethod
    def tools(list: str, format: ToolFormat, turn: dict[str, Any], options: Options) -> Grammar: ...
    @staticmethod
    def literal(text: str) -> Grammar: ...
    @staticmethod
    def control_token(name: str) -> Grammar: ...
    @staticmethod
    def text_until(marker: str) -> Grammar: ...
    @staticmethod
    def triggered(triggers: list[str], rests: list[Grammar]) -> Grammar: ...
    @staticmethod
    def sequence(grammars: list[Grammar]) -> Grammar: ...
    @staticmethod
    def choice(grammars: list[Grammar]) -> Grammar: ...
    def repeat(self, min: int, max: int | None) -> Grammar: ...
    def intersection(self, other: Grammar) -> Grammar: ...
    def complement(self) -> Grammar: ...
    def warnings(self) -> list[tuple[PlaceFields, str]]: ...
    def compile(self, vocabulary: Vocabulary) -> CompiledGrammar: ...

@final
class CompiledGrammar:
    def matcher(
        self,
        vocabulary: _vocabulary.Vocabulary,
        max_tokens: int | None,
        bans: Bans | None,
        stop_tokens: _Ids,
        drop_leading_space: bool,
    ) -> Matcher: ...
    def precompute(self) -> None: ...
    def memory_bytes(self) -> int: ...

@final
class CompileCache:
    def __new__(cls, max_bytes: int) -> CompileCache: ...
    def text(
        self, vocabulary: Vocabulary, kind: str, text: str, options: Options
    ) -> CompiledGrammar: ...
    def choices(
        self, vocabulary: Vocabulary, texts: list[str], options: Options
    ) -> CompiledGrammar: ...
    def tools(
        self,
        vocabulary: Vocabulary,
        list: str,
        format: ToolFormat,
        turn: dict[str, Any],
        options: Options,
    ) -> CompiledGrammar: ...
    def stats(self) -> tuple[int, int, int, int, int]: ...
    def clear(self) -> None: ...

@final
class TextGenerator:
    def __new__(cls, grammar: Grammar, max_bytes: int | None) -> TextGenerator: ...
    def sample(self, seed: int) -> str: ...
    def arbitrary(self, data: bytes) -> str: ...
    def mutate(self, text: bytes, seed: int) -> str: ...
    def near_miss(self, seed: int) -> str: ...
    def fuzz_mutate(self, data: bytes, max_size: int, seed: int) -> bytes: ...
    def fuzz_crossover(self, first: bytes, second: bytes, max_size: int, seed: int) -> bytes: ...

@final
class Bans:
    def __new__(
        cls,
        vocabulary: Vocabulary,
        tokens: _Ids,
        strings: list[str],
        regexes: list[str],
        ignore_case: bool,
        limits: Limits | None,
    ) -> Bans: ...

@final
class ToolFormat:
    @staticmethod
    def names() -> list[str]: ...
    @staticmethod
    def named(name: str) -> ToolFormat: ...
    @staticmethod
    def from_json(text: str) -> ToolFormat: ...
    def name(self) -> str | None: ...
    def json(self) -> str: ...

@final
class Chat:
    def __new__(
        cls,
        messages: list[str],
        system: str | None,
        tools: str,
        turn: dict[str, Any],
        format: ToolFormat | None,
    ) -> Chat: ...
    def prompt(self, model: object) -> list[int]: ...

@final
class Quotes:
    def __new__(cls, document: str, regex: str | None, limits: Limits | None) -> Quotes: ...
    def grammar(self) -> Grammar: ...
    def has(self, quote: str) -> bool: ...

@final
class Pattern:
    def __new__(cls, regex: str, limits: Limits | None) -> Pattern: ...
    def groups(self, text: str) -> list[tuple[str, str | None]] | None: ...

@final
class SamplerOptions:
    def __new__(
        cls,
        *,
        temperature: float = 1.0,
        top_k: int = 0,
        top_p: float = 1.0,
        min_p: float = 0.0,
        logit_bias: Mapping[int, float] | None = None,
        repetition_penalty: float = 1.0,
        frequency_penalty: float = 0.0,
        presence_penalty: float = 0.0,
        seed: int | None = None,
    ) -> SamplerOptions: ...

@final
class Generation:
    def __new__(
        cls,
        grammar: CompiledGrammar,
        prompt: _Ids,
        sampling: SamplerOptions,
        bans: Bans | None,
        max_tokens: int,
        min_tokens: int,
        budget: bool,
        forced_tokens: bool,
        explain: bool,
    ) -> Generation: ...

def generate_batch(
    model: object,
    generations: list[Generation],
    stream: Callable[..., bool] | None,
) -> list[tuple[Any, ...] | Error]: ...
def format_for_template(template: object) -> ToolFormat: ...
def apply_bitmask(logits: Array, dtype: str, bitmask: Array, rows: _Ids | None) -> None: ...
def default_limits() -> dict[str, int]: ...
def panic(message: str) -> None: ...
