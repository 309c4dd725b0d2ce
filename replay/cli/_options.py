"""The options of a plugin, which are the parameters of its class."""

import contextlib
import difflib
import enum
import inspect
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from replay._errors import UsageError
from replay._plugin import Plugin
from replay._text import suggestion
from replay.cli._console import count

_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_MISSPELT = 0.8  # how like a key a word must be to be taken for one


def _integer(word: str) -> int:
    if word.startswith("-"):
        return -_integer(word[1:])
    return int(word, 0) if word.lower().startswith(("0x", "0o", "0b")) else count(word)


_PARSERS: dict[object, tuple[str, Callable[[str], object]]] = {
    int: ("int", _integer),
    float: ("float", float),
    bool: ("bool", lambda word: _TRUTH[word.lower()]),
    str: ("str", str),
    Path: ("path", Path),
}


class Option(NamedTuple):
    name: str
    type_name: str
    parse: Callable[[str], object]
    collect: Callable[[list[object]], object] | None
    """If the option can be repeated."""
    default: object


def _choices(values: Mapping[str, object]) -> tuple[str, Callable[[str], object]]:
    return "|".join(values), values.__getitem__


def _first_that_fits(hints: Sequence[object]) -> tuple[str, Callable[[str], object]]:
    parsers = [_parser(hint) for hint in sorted(hints, key=lambda hint: hint is str)]

    def parse(word: str) -> object:
        for _, each in parsers[:-1]:
            with contextlib.suppress(Exception):
                return each(word)
        return parsers[-1][1](word)

    return "|".join(name for name, _ in parsers), parse


def _alternatives(hint: object) -> list[object]:
    is_union = typing.get_origin(hint) in (typing.Union, types.UnionType)
    return (
        [each for each in typing.get_args(hint) if each is not type(None)] if is_union else [hint]
    )


def _parser(hint: Any) -> tuple[str, Callable[[str], object]]:
    if _alternatives(hint) != [hint]:
        return _first_that_fits(_alternatives(hint))
    if typing.get_origin(hint) is typing.Literal:
        return _choices({str(value): value for value in typing.get_args(hint)})
    if isinstance(hint, type) and issubclass(hint, enum.Enum):
        return _choices(
            {
                each.value if isinstance(each.value, str) else each.name.lower(): each
                for each in hint
            }
        )
    return _PARSERS.get(
        Path if isinstance(hint, type) and issubclass(hint, Path) else hint, _PARSERS[str]
    )


def _option(parameter: inspect.Parameter) -> Option:
    """Its type is that of its annotation, or else of its default."""
    hint = (
        type(parameter.default) if parameter.annotation is parameter.empty else parameter.annotation
    )
    first = _alternatives(hint)[0]
    container = typing.get_origin(first) or first
    if container not in (list, tuple, set, frozenset, Sequence):
        return Option(parameter.name, *_parser(hint), None, parameter.default)
    name, parse = _parser((*typing.get_args(first), str)[0])
    collect: Any = list if container is Sequence else container
    return Option(parameter.name, f"{name}, repeatable", parse, collect, parameter.default)


def options_of(cls: type[Plugin]) -> dict[str, Option]:
    try:
        signature = inspect.signature(cls, eval_str=True)
    except NameError:  # some annotation names what only the type checker imports
        signature = inspect.signature(cls)
    simple = {each.__name__: each for each in (int, float, bool, str, Path)}
    return {
        name: _option(
            each.replace(
                annotation=simple.get(str(each.annotation).removesuffix(" | None"), each.annotation)
            )
        )
        for name, each in signature.parameters.items()
        if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)
    }


def parse_options(name: str, cls: type[Plugin], text: str) -> dict[str, object]:
    """From `key=value,...`. A key alone turns a bool on; another word continues a list."""
    options = options_of(cls)
    found: dict[str, list[object]] = {}
    option = None
    for item in filter(None, text.split(",")):
        key, equals, word = item.partition("=")
        is_key = equals or difflib.get_close_matches(key, options, cutoff=_MISSPELT)
        if option and option.collect and not is_key:
            key, equals, word = option.name, "=", item
        option = options.get(key.replace("-", "_"))
        if option is None:
            raise UsageError(f"the plugin {name} has no option {key!r}\n{suggestion(key, options)}")
        if not equals and option.type_name != "bool":
            raise UsageError(f"the option {key} needs a value, as in {key}=VALUE")
        try:
            found.setdefault(option.name, []).append(option.parse(word if equals else "true"))
        except Exception:
            raise UsageError(f"the option {key} takes {option.type_name}, not {word!r}") from None
    for key, option in options.items():
        if option.default is inspect.Parameter.empty and key not in found:
            raise UsageError(f"the plugin {name} needs the option {key}, as in {name}:{key}=VALUE")
    return {
        key: collect(values) if (collect := options[key].collect) else values[-1]
        for key, values in found.items()
    }
