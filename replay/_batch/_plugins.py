"""The plugins of a batch: how each is made anew for a pinball, and the source that it stands on."""

import ast
import contextlib
import inspect
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from replay._errors import UsageError
from replay._plugin import Plugin
from replay.cli import _loader
from replay.cli._options import parse_options

PluginLike = str | Plugin | type[Plugin]


class Recipe(NamedTuple):
    """A plugin that is named as on the command line."""

    name: str
    options: str
    folder: str | None
    """Of its file, unless it is installed."""
    sources: dict[str, bytes]
    """By their paths within the folder."""

    def options_for(self, pinball: str) -> str:
        return self.options.replace("{pinball}", Path(pinball).stem)


class Entry(NamedTuple):
    label: str
    plugin: Plugin
    """It merges the reports. If there is no recipe, each process runs its own copy of it."""
    recipe: Recipe | None

    def fresh(self, pinball: str) -> Plugin:
        return make(type(self.plugin), self.recipe, pinball) if self.recipe else self.plugin


def make(cls: type[Plugin], recipe: Recipe, pinball: str) -> Plugin:
    return cls(**parse_options(recipe.name, cls, recipe.options_for(pinball)))


def _imported_names(source: bytes) -> Iterator[str]:
    with contextlib.suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                yield from (each.name.partition(".")[0] for each in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module.partition(".")[0]


def _with_neighbours(path: Path) -> dict[str, bytes]:
    """A file, and the modules and packages beside it that it imports, directly or not."""
    folder, waiting = path.parent, [path]
    sources: dict[str, bytes] = {}
    while waiting:
        file = waiting.pop()
        if (name := str(file.relative_to(folder))) not in sources and file.is_file():
            sources[name] = file.read_bytes()
            for module in set(_imported_names(sources[name])) - {"replay", "pinballs"}:
                waiting += folder / f"{module}.py", *(folder / module).rglob("*.py")
    return dict(sorted(sources.items()))


def _installed_sources(cls: type[Plugin]) -> dict[str, bytes]:
    sources = {}
    for base in cls.__mro__:
        with contextlib.suppress(TypeError, OSError):  # it has no source
            sources[base.__module__] = Path(inspect.getfile(base)).read_bytes()
    return sources


def _named(specification: str, pinball: str) -> tuple[Plugin, Recipe]:
    name, options = _loader.split(specification)
    cls = _loader.find_class(name)
    if name.endswith(".py"):
        path = Path(os.path.abspath(name))
        recipe = Recipe(name, options, str(path.parent), _with_neighbours(path))
    else:
        recipe = Recipe(name, options, None, _installed_sources(cls))
    return make(cls, recipe, pinball), recipe


def entries_of(plugins: list[PluginLike], pinball: str) -> list[Entry]:
    """Makes each plugin once, so that a wrong option is found before any replay."""
    entries: dict[str, Entry] = {}
    for each in plugins:
        if isinstance(each, str):
            plugin, recipe = _named(each, pinball)
            label = _loader.label_of(each, entries)
            entries[label] = Entry(label, plugin, recipe)
            continue
        plugin = each() if isinstance(each, type) else each
        if not isinstance(plugin, Plugin):
            raise UsageError("a plugin is a name, a subclass of replay.Plugin, or an instance")
        label = _loader.label_of(type(plugin).__name__, entries)
        entries[label] = Entry(label, plugin, None)
    return list(entries.values())
