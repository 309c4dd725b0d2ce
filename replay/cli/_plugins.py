"""Finds the plugins that the command line names, and formats their reports."""

import difflib
import inspect
import os
import runpy
import traceback
from collections.abc import Iterator, Mapping
from importlib.metadata import entry_points

import replay
from replay._errors import UsageError
from replay._plugin import Plugin
from replay._text import printable
from replay.cli._console import count

_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def _unknown(what: str, word: str, choices: list[str]) -> UsageError:
    nearest = difflib.get_close_matches(word, choices, n=1)
    advice = f"did you mean {nearest[0]}?" if nearest else f"known: {', '.join(choices) or 'none'}"
    return UsageError(f"unknown {what} {word!r}\n{advice}")


def _class_in_file(path: str) -> type[Plugin]:
    if not os.path.isfile(path):
        raise UsageError(f"there is no plugin file {path}")
    name = "pinball_plugin"
    classes = [
        value
        for value in runpy.run_path(path, run_name=name).values()
        if isinstance(value, type) and issubclass(value, Plugin) and value.__module__ == name
    ]
    leaves = [cls for cls in classes if not set(cls.__subclasses__()) & set(classes)]
    if len(leaves) != 1:
        raise UsageError(f"{path} must define one subclass of replay.Plugin, not {len(leaves)}")
    return leaves[0]


def _find_class(name: str) -> type[Plugin]:
    if name.endswith(".py"):
        return _class_in_file(name)
    installed = entry_points(group="pinball.plugins")
    if name not in installed.names:
        raise _unknown("plugin", name, sorted(installed.names))
    cls: type[Plugin] = installed[name].load()
    return cls


def _convert(parameter: inspect.Parameter, word: str) -> object:
    """The type of an option is that of its annotation, or else of its default."""
    hint = (
        type(parameter.default) if parameter.annotation is parameter.empty else parameter.annotation
    )
    kind = getattr(hint, "__name__", str(hint)).removesuffix(" | None")
    try:
        if kind == "int":
            return int(word, 0) if word.startswith(("-", "0x")) else count(word)
        return float(word) if kind == "float" else _TRUTH[word.lower()] if kind == "bool" else word
    except Exception:
        raise UsageError(f"the option {parameter.name} takes {kind}, not {word!r}") from None


def _create(cls: type[Plugin], options: str) -> Plugin:
    signature, values = inspect.signature(cls), {}
    for option in filter(None, options.split(",")):
        key, equals, word = option.partition("=")
        if key not in signature.parameters:
            raise _unknown("plugin option", key, list(signature.parameters))
        values[key] = _convert(signature.parameters[key], word if equals else "true")
    try:
        signature.bind(**values)
    except TypeError as error:
        raise UsageError(f"the plugin {cls.__name__} is {error}") from None
    return cls(**values)


def load(specifications: list[str]) -> dict[str, Plugin]:
    plugins = {}
    for specification in specifications:
        name, _, options = specification.partition(":")
        plugins[specification if name in plugins else name] = _create(_find_class(name), options)
    return plugins


def own_traceback(error: Exception) -> str:
    """Without the frames of the engine that called the plugin."""
    summary = traceback.TracebackException.from_exception(error)
    inside = (*replay.__path__, "<frozen")
    frames = [frame for frame in summary.stack if not frame.filename.startswith(inside)]
    summary.stack[:] = frames or summary.stack
    return "".join(summary.format()).rstrip()


def _scalar(key: object, value: object) -> str:
    is_count = type(value) is int and key not in ("pid", "tid")
    return f"{value:,}" if is_count else printable(str(value))


def _table(rows: list[Mapping[object, object]]) -> Iterator[str]:
    columns = list(rows[0])
    cells = [[printable(str(key)) for key in columns]]
    cells += [[_scalar(key, row[key]) for key in columns] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    aligners = [
        str.rjust if isinstance(rows[0][key], int | float) else str.ljust for key in columns
    ]
    for line in cells:
        yield "  ".join(a(c, w) for a, c, w in zip(aligners, line, widths, strict=True)).rstrip()


def _lines(value: object) -> Iterator[str]:
    if isinstance(value, Mapping):
        for key, item in value.items():
            if isinstance(item, Mapping | list | tuple):
                yield f"{printable(str(key))}:"
                yield from (f"  {line}" for line in _lines(item))
            else:
                yield f"{printable(str(key))}: {_scalar(key, item)}"
    elif not isinstance(value, list | tuple):
        yield from (
            map(printable, value.splitlines()) if isinstance(value, str) else [_scalar("", value)]
        )
    elif value and all(isinstance(row, Mapping) and row.keys() == value[0].keys() for row in value):
        yield from _table(list(value))
    else:
        yield from (_scalar("", item) for item in value)


def format_reports(reports: Mapping[str, object]) -> list[str]:
    lines = []
    for name, value in reports.items():
        if value is not None:
            lines += [f"pinball: {name}", *(f"  {line}" for line in _lines(value))]
    return lines
