"""The package beside any version of `tokenizers`. It takes the folder of test vocabularies."""

import pickle
import shutil
import sys
import tempfile
import warnings
from pathlib import Path

import tokenizers

import maskwright as mw

failures = []
sys.unraisablehook = lambda report: failures.append(report.exc_value)
warnings.simplefilter("error", RuntimeWarning)

# The tokenizers spell this with more tokens than the fewest.
TEXT = "Unbelievably, the quokkas overslept in Llanfairpwllgwyngyll, so it is refundable."
IS_EDITABLE = int(tokenizers.__version__.split(".")[0]) >= 1


def forced(vocabulary, text):
    return mw.compile(mw.Grammar.literal(text), vocabulary).matcher().forced_tokens()


def contents(vocabulary):
    texts = [vocabulary.token_bytes(id) for id in range(len(vocabulary))]
    return texts, vocabulary.control_tokens(), vocabulary.drops_leading_space


for name in ("smollm2", "gpt2", "mistral", "t5"):
    path = Path(sys.argv[1], f"{name}.json")
    tokenizer, plain = tokenizers.Tokenizer.from_file(str(path)), mw.Vocabulary.from_file(path, 1)
    own = (tokenizer.compile() if IS_EDITABLE else tokenizer).encode(TEXT, add_special_tokens=False)
    # The caller's settings must not reach the forced tokens.
    if IS_EDITABLE:
        tokenizer.truncation = tokenizers.Truncation(2)
    else:
        tokenizer.enable_truncation(2)
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(path, Path(folder, "tokenizer.json"))
        loaded = [
            mw.Vocabulary.from_pretrained(folder, 1),
            mw.Vocabulary.from_tokenizer(tokenizer, 1),
        ]
    for vocabulary in [*loaded, pickle.loads(pickle.dumps(loaded[1]))]:
        assert contents(vocabulary) == contents(plain), name
        # T5 would put a space before the text, and our Mistral file has no merges.
        if name in ("smollm2", "gpt2"):
            assert forced(vocabulary, TEXT) == list(own.ids) != forced(plain, TEXT), name
            marker = forced(vocabulary, "a<|endoftext|>b")
            assert b"".join(map(vocabulary.token_bytes, marker)) == b"a<|endoftext|>b", name
        else:
            assert b"".join(map(vocabulary.token_bytes, forced(vocabulary, " So."))) == b" So."
assert not failures, failures
print(f"tokenizers {tokenizers.__version__} gives its own forced tokens")
