"""The rows of the description: a call's C++ signature, what it does, and how it is served."""

import re
from typing import Literal, NamedTuple

Service = Literal[
    "native", "fact", "length", "answer", "formula", "alias", "callback", "insert", "helper"
]

_SIGNATURE = re.compile(r"(.*?) ?(\w+)\((.*)\)")
_PARAMETER = re.compile(r"(.*?) ?(\w+|\.\.\.)(?: = (.*))?")


class Parameter(NamedTuple):
    type: str
    name: str
    default: str | None


class Call(NamedTuple):
    result: str
    name: str
    parameters: tuple[Parameter, ...]
    doc: str
    service: Service
    detail: str = ""
    in_python: str | None = ""
    """How the Python call differs, or None if there is none."""


class Refusal(NamedTuple):
    names: str
    """Calls and constants, apart by spaces."""
    reason: str
    """Follows the name."""
    alternative: str


class Topic(NamedTuple):
    title: str
    calls: list[Call]


def _call(signature: str, doc: str, service: Service, detail: str = "") -> Call:
    match = _SIGNATURE.fullmatch(signature)
    assert match, signature
    found = [_PARAMETER.fullmatch(each) for each in match[3].split(", ") if each]
    parameters = tuple(Parameter(each[1], each[2], each[3]) for each in found if each)
    return Call(match[1], match[2], parameters, doc, service, detail)


def native(signature: str, doc: str) -> Call:
    """The library has it as pinball_NAME."""
    return _call(signature, doc, "native")


def fact(signature: str, doc: str) -> Call:
    """It follows from an instruction's bytes. A second argument is an index into the fact."""
    return _call(signature, doc, "fact")


def length(signature: str, doc: str, of: str) -> Call:
    """The length of another call's fact."""
    return _call(signature, doc, "length", of)


def answer(signature: str, doc: str) -> Call:
    """The engine knows it, from up to two numbers and a text."""
    return _call(signature, doc, "answer")


def formula(signature: str, doc: str, expression: str = "") -> Call:
    """An expression of earlier calls that reads alike in C++ and Python, or nothing to do."""
    return _call(signature, doc, "formula", expression)


def alias(name: str, original: str) -> Call:
    return Call("", name, (), f"Another name for `{original}`.", "alias", original)


def callback(name: str, type: str, kind: str, doc: str) -> Call:
    """`kind` ends a name of enum pinball_callback."""
    signature = f"PIN_CALLBACK {name}({type} function, VOID *value = NULL)"
    return _call(signature, doc, "callback", kind)


def level_of(name: str) -> str:
    """That of a call that inserts."""
    return name.partition("_")[0]


def manners_of(name: str) -> list[str]:
    return [word.upper() for word in ("Predicated", "If", "Then", "Fill") if word in name]


def insert(name: str, doc: str) -> Call:
    """The name tells the level and the manner."""
    level = level_of(name)
    target = "BUFFER_ID buffer" if "Fill" in name else "AFUNPTR function"
    signature = f"VOID {name}({level} {level.lower()}, IPOINT point, {target}, ...)"
    return _call(signature, doc, "insert")


def helper(signature: str, doc: str, in_python: str | None = "") -> Call:
    """Written by hand, in include/pinball/ and in _python/."""
    return _call(signature, doc, "helper")._replace(in_python=in_python)
