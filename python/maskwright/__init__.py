"""Structured output for language models.

A `Grammar` and a `Vocabulary` `compile` to a `CompiledGrammar`. Each request takes a `Matcher` from
it, which fills a bitmask of the tokens that may come next.
"""

from . import _native
from ._bans import Bans
from ._bitmask import allocate_bitmask, apply_bitmask
from ._cache import CacheStats, CompileCache
from ._chat import Reply, ToolCall
from ._compiled import CompiledGrammar, compile
from ._documents import Classification, Extraction, Field, describe_fields
from ._errors import (
    ArgumentError,
    BannedError,
    BatchError,
    BudgetError,
    CancelledError,
    Error,
    GrammarError,
    GrammarWarning,
    InternalError,
    LimitError,
    ModelError,
    NoTokenError,
    Place,
    RefusedError,
    VocabularyError,
)
from ._extract import Extractor, Match, Pattern
from ._generate import (
    Explanation,
    GenerateOptions,
    Generation,
    LanguageModel,
    Output,
    Step,
    generate,
    generate_batch,
)
from ._grammar import Grammar
from ._limits import Limits
from ._native import (
    Cancellation,
    Drafter,
    Drafts,
    Event,
    Matcher,
    Parser,
    Sampler,
    fill_bitmasks,
    sample_batch,
    simd_path,
)
from ._options import GrammarOptions
from ._parser import Capture
from ._processor import LogitProcessor
from ._quotes import Quote, Quotes
from ._stream import Stream
from ._template import ChatTemplate
from ._texts import TextGenerator
from ._tools import ToolFormat, ToolOptions
from ._vocabulary import Vocabulary

__version__ = _native.VERSION

__all__ = [
    "ArgumentError",
    "BannedError",
    "Bans",
    "BatchError",
    "BudgetError",
    "CacheStats",
    "Cancellation",
    "CancelledError",
    "Capture",
    "ChatTemplate",
    "Classification",
    "CompileCache",
    "CompiledGrammar",
    "Drafter",
    "Drafts",
    "Error",
    "Event",
    "Explanation",
    "Extraction",
    "Extractor",
    "Field",
    "GenerateOptions",
    "Generation",
    "Grammar",
    "GrammarError",
    "GrammarOptions",
    "GrammarWarning",
    "InternalError",
    "LanguageModel",
    "LimitError",
    "Limits",
    "LogitProcessor",
    "Match",
    "Matcher",
    "ModelError",
    "NoTokenError",
    "Output",
    "Parser",
    "Pattern",
    "Place",
    "Quote",
    "Quotes",
    "RefusedError",
    "Reply",
    "Sampler",
    "Step",
    "Stream",
    "TextGenerator",
    "ToolCall",
    "ToolFormat",
    "ToolOptions",
    "Vocabulary",
    "VocabularyError",
    "allocate_bitmask",
    "apply_bitmask",
    "compile",
    "describe_fields",
    "fill_bitmasks",
    "generate",
    "generate_batch",
    "sample_batch",
    "simd_path",
]
