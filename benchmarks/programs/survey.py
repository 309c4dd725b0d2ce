"""Studies Python's own library in several ways. The argument is the bytes of source for each."""

import ast
import difflib
import io
import itertools
import json
import pickle
import re
import sys
import textwrap
import tokenize
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

PATHS = sorted(Path(ast.__file__).parent.glob("*.py"))
SOURCES = [path.read_text(errors="replace") for path in PATHS]


def sources(size: float, first: int) -> Iterator[str]:
    for text in itertools.islice(itertools.cycle(SOURCES), first, None):
        if size <= 0:
            return
        size -= len(text)
        yield text


def compare(text: str) -> object:
    lines = text.splitlines()
    return list(difflib.unified_diff(lines, [line for line in lines if "self" not in line]))


def index(text: str) -> object:
    words = Counter(re.findall(r"\w+", text))
    return pickle.dumps(json.loads(json.dumps(sorted(words.items()), indent=1)))


STUDIES = (
    lambda text: list(tokenize.generate_tokens(io.StringIO(text).readline)),
    lambda text: compile(text, "source", "exec"),
    compare,
    lambda text: ast.unparse(ast.parse(text)),
    index,
    lambda text: textwrap.wrap(text, 60),
)

for number, study in enumerate(STUDIES):
    print(sum(bool(study(text)) for text in sources(float(sys.argv[1]), 25 * number)))
