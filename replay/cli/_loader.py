"""Finds the plugins that the command line names, and explains their failures."""

import contextlib
import importlib.util
import os
import sys
import traceback
from collections.abc import Collection, Iterator
from itertools import count

import replay
from pinballs import PinballError
from replay._errors import UsageError
from replay._plugin import Plugin
from replay._text import suggestion
from replay.cli._console import saying_warnings
from replay.cli._options import parse_options

GROUP = "pinball.plugins"
_module_numbers = count()


def _class_in_file(path: str) -> type[Plugin]:
    name = f"pinball_plugin_{next(_module_numbers)}"
    specification = importlib.util.spec_from_file_location(name, path)
    if not (os.path.isfile(path) and specification and specification.loader):
        raise UsageError(f"there is no plugin file {path}")
    # Last, so that it can import the files beside it but none of them hides a library.
    sys.path.append(os.path.dirname(os.path.abspath(path)))
    sys.modules[name] = module = importlib.util.module_from_spec(specification)
    with open(path, "rb") as source:
        exec(compile(source.read(), path, "exec"), vars(module))  # leaves no __pycache__
    classes = {
        value
        for value in vars(module).values()
        if isinstance(value, type) and issubclass(value, Plugin) and value.__module__ == name
    }
    leaves = [cls for cls in classes if not set(cls.__subclasses__()) & classes]
    if len(leaves) != 1:
        raise UsageError(f"{path} must define one subclass of replay.Plugin, not {len(leaves)}")
    return leaves[0]


def installed_names() -> list[str]:
    from importlib.metadata import entry_points

    return sorted(entry_points(group=GROUP).names)


def find_class(name: str) -> type[Plugin]:
    if name.endswith(".py"):
        return _class_in_file(name)
    from importlib.metadata import entry_points

    for entry in entry_points(group=GROUP, name=name):
        cls = entry.load()
        if not (isinstance(cls, type) and issubclass(cls, Plugin)):
            raise UsageError(f"the plugin {name} ({entry.value}) is no subclass of replay.Plugin")
        return cls
    files = [f"{name}.py"] if os.path.isfile(f"{name}.py") else []
    raise UsageError(f"unknown plugin {name!r}\n{suggestion(name, installed_names() + files)}")


def split(specification: str) -> tuple[str, str]:
    """The name or file, and the options."""
    path, suffix, options = specification.partition(".py:")
    if not (suffix and os.path.isfile(f"{path}.py")):
        path, suffix, options = specification.partition(":")
    return path + suffix.removesuffix(":"), options


def label_of(specification: str, taken: Collection[str]) -> str:
    labels = (split(specification)[0], specification, f"{specification} ({len(taken) + 1})")
    return next(each for each in labels if each not in taken)


def load(specifications: list[str]) -> dict[str, Plugin]:
    plugins: dict[str, Plugin] = {}
    for specification in specifications:
        name, options = split(specification)
        cls = find_class(name)
        plugins[label_of(specification, plugins)] = cls(**parse_options(name, cls, options))
    return plugins


def _own_traceback(error: Exception) -> str:
    """Without the frames of the engine."""
    summary = traceback.TracebackException.from_exception(error)
    inside = (*replay.__path__, "<frozen", contextlib.__file__)
    frames = [frame for frame in summary.stack if not frame.filename.startswith(inside)]
    if frames or isinstance(error, SyntaxError):
        summary.stack[:] = frames
    return "".join(summary.format()).rstrip()


@contextlib.contextmanager
def running_plugins() -> Iterator[None]:
    """Turns their exceptions and warnings into the tool's own words."""
    with saying_warnings():
        try:
            yield
        except BrokenPipeError:
            raise
        except Exception as error:
            # The engine adds a note to whatever a hook raises.
            if isinstance(error, PinballError) and not hasattr(error, "__notes__"):
                raise
            raise PinballError(f"a plugin failed\n{_own_traceback(error)}") from None
