"""Strings that look like keys.

Each pattern starts with literal text, which `re` finds many times faster than a choice, and none
can match more than LONGEST_MATCH bytes.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

LONGEST_MATCH = 2048


class Match(NamedTuple):
    kind: str
    start: int
    value: bytes
    public: int = 0
    """How many of its first bytes tell only its kind."""


# The part in the first group is the same in all keys of the kind.
_TOKENS = [
    ("AWS access key id", rb"(A[KS]IA)[A-Z2-7]{16}(?![A-Za-z0-9])"),
    ("GitHub token", rb"(gh[pousr]_)[A-Za-z0-9]{36,255}"),
    ("GitHub token", rb"(github_pat_)\w{40,255}"),
    ("GitLab token", rb"(gl(?:pat|dt|rt|ptt|cbt)-)[\w.-]{20,255}"),
    ("Slack token", rb"(xox[abeprs]-)\d[A-Za-z0-9-]{16,255}"),
    ("Slack webhook", rb"(hooks\.slack\.com/services/)[\w/]{24,255}"),
    ("Google API key", rb"(AIza)[\w-]{35}(?![\w-])"),
    ("Google access token", rb"(ya29\.)[\w.-]{30,1024}"),
    ("Stripe key", rb"(sk_live_)[A-Za-z0-9]{20,255}"),
    ("API key", rb"(sk-)(?=[\w-]{0,80}\d)(?=[\w-]{0,80}[A-Z])[\w-]{32,255}"),
    ("npm token", rb"(npm_)[A-Za-z0-9]{36}(?!\w)"),
    ("PyPI token", rb"(pypi-)AgE[\w-]{50,1024}"),
    ("Hugging Face token", rb"(hf_)[A-Za-z0-9]{34}(?!\w)"),
    ("Vault token", rb"(hv[sb]\.)[\w-]{24,255}"),
    ("age key", rb"(AGE-SECRET-KEY-1)[A-Z0-9]{58}"),
    ("JSON web token", rb"(eyJ)[\w-]{8,250}+\.eyJ[\w-]{8,1200}+\.[\w-]{16,512}"),
]
# Here the first group is the secret, and the rest its context.
_IN_CONTEXT = [
    (
        "private key",
        rb"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
        # Not possessive: Python 3.11.2 then keeps what a failed alternative has taken.
        rb"(?:\s|\\n|[A-Z][\w-]{0,20}: [^\n]{0,80}\n){1,12}"
        rb"([A-Za-z0-9+/]{40}[A-Za-z0-9+/=\s\\]{0,200})",
    ),
    ("password in a URL", rb"://[\w.%+~-]{0,64}:([\w.%+~!$&*=^-]{3,128})@[\w\[]"),
]
_AUTHORIZATION = re.compile(rb"authorization[\"']?: ?[\"']?[a-z]{4,12} ([\w.+/=~-]{8,1500})")
_ASSIGNMENTS = [
    re.compile(word + rb"[\"']?[ \t]{0,8}[:=][ \t]{0,8}[\"']?([\w.+/=~!@#%^*-]{6,255}+)(?![(\[])")
    for word in (
        *(rb"pass(?:word|wd|phrase)", rb"secret(?:[_-]?(?:access[_-]?)?key)?", rb"token"),
        *(rb"api[_-]?key", rb"private[_-]?key"),
    )
]
_COMPILED_TOKENS = [(kind, re.compile(pattern)) for kind, pattern in _TOKENS]
_COMPILED_IN_CONTEXT = [(kind, re.compile(pattern)) for kind, pattern in _IN_CONTEXT]
_SECRET_NAME = re.compile(
    r"(?i)token|secret|passw|passphrase|credential|(?:^|_)(?:pass|pat|key|auth|apikey)(?:_|$)|._pwd$"
)
_SECRET_OPTION = re.compile(rb"--?(?:[\w-]{1,40}[_-])?(?:password|passwd|token|secret|api[_-]?key)")
_PLACEHOLDER = re.compile(rb"(?i)pass(?:word|wd)?|secret|pwd|x+|\*+|\$\w+|%\w")
# Code assigns names to names, as in `token = self.next_token2`.
_IDENTIFIER = re.compile(rb"[A-Za-z_]+\d{0,2}(?:[._]+[A-Za-z_]+\d{0,2})+|0x\w+|/.*")


def is_secret_variable(name: str, value: bytes) -> bool:
    """One that names a file, or is a switch or a small number, holds no secret itself."""
    return len(value) >= 6 and not value.startswith(b"/") and bool(_SECRET_NAME.search(name))


def is_secret_option(option: bytes, value: bytes) -> bool:
    return len(value) >= 4 and not value.startswith(b"-") and bool(_SECRET_OPTION.fullmatch(option))


def _is_password(value: bytes, is_bare: bool) -> bool:
    """A word alone counts only in `name=word`, which is seldom how code is written."""
    if _PLACEHOLDER.fullmatch(value) or _IDENTIFIER.fullmatch(value):
        return False
    return bool(re.search(rb"[A-Za-z]", value) and re.search(rb"[\d!@#]", value)) or is_bare


def _assigned(data: bytes) -> Iterator[Match]:
    lower = data.lower()
    for found in _AUTHORIZATION.finditer(lower):
        yield Match("HTTP authorization", found.start(1), data[slice(*found.span(1))])
    for pattern in _ASSIGNMENTS:
        for found in pattern.finditer(lower):
            start, end = found.span(1)
            name = data[found.start() : start]
            is_bare = name.isupper() and name.endswith(b"=") and b" " not in name
            if _is_password(data[start:end], is_bare):
                yield Match("password or token", start, data[start:end])


def _follows_word(found: re.Match[bytes]) -> bool:
    return found.string[max(found.start() - 1, 0) : found.start()].isalnum()


def matches(data: bytes, *, is_code: bool = False) -> Iterator[Match]:
    """The most telling kinds come first. In a program or library, only those count."""
    for kind, pattern in _COMPILED_TOKENS:
        for found in pattern.finditer(data):
            # In the midst of other base64, a short prefix comes by chance.
            if len(found[1]) > 4 or b"_" in found[1] or not _follows_word(found):
                yield Match(kind, found.start(), found[0], len(found[1]))
    for kind, pattern in _COMPILED_IN_CONTEXT:
        for found in pattern.finditer(data):
            if not _PLACEHOLDER.fullmatch(found[1]):
                yield Match(kind, found.start(1), found[1])
    if not is_code:
        yield from _assigned(data)
