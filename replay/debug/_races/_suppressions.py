"""Suppression files, in ThreadSanitizer's syntax."""

import codecs
import re
from collections.abc import Iterable
from dataclasses import dataclass

from replay._errors import UsageError

_KINDS = "race", "race_top", "called_from_lib"
# A file that is shared with ThreadSanitizer may have these, which are about other reports.
_IGNORED_KINDS = "thread", "mutex", "signal", "deadlock"


@dataclass(frozen=True)
class Suppression:
    kind: str
    pattern: str

    def matches(self, texts: Iterable[str | None]) -> bool:
        """Anywhere in a text, unless `^` or `$` anchor it. A `*` stands for anything."""
        body = self.pattern.removeprefix("^").removesuffix("$")
        *inner, last = map(re.escape, body.split("*"))
        # Each piece is taken where it first fits, so that many stars cannot make it slow.
        pieces = [f"(?>.*?{piece})" for piece in inner] + [f".*?{last}"]
        if self.pattern.startswith("^"):
            pieces[0] = inner[0] if inner else last
        expression = "".join(pieces) + (r"\Z" if self.pattern.endswith("$") else "")
        return any(re.match(expression, text, re.DOTALL) for text in texts if text)


def _read_text(path: str) -> str:
    try:
        with open(path, "rb") as file:
            data = file.read()
    except OSError as error:
        raise UsageError(f"cannot read the suppressions in {path}: {error.strerror}") from None
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if is_wide else "utf-8-sig", errors="replace")


def read_suppressions(path: str) -> list[Suppression]:
    suppressions = []
    for number, line in enumerate(_read_text(path).splitlines(), 1):
        # The name of a lambda has a # too, but not after a space.
        text = re.split(r"(?:^|\s)#", line, maxsplit=1)[0].strip()
        kind, _, pattern = (part.strip() for part in text.partition(":"))
        if kind.lower() in _KINDS and pattern:
            suppressions.append(Suppression(kind.lower(), pattern))
        elif text and kind.lower() not in _IGNORED_KINDS:
            raise UsageError(
                f"{path}, line {number}: {text[:80]!r} is no suppression\n"
                "write race:PATTERN, with the name of a function, file, library or variable"
            )
    return suppressions
