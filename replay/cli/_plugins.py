"""List the installed plugins, or the ones named, with their help and options.

examples:
  pinball plugins
  pinball plugins mine.py
"""

import argparse
import inspect
from typing import Any

from replay._text import printable
from replay.cli import _loader
from replay.cli._console import add_report_options, report
from replay.cli._options import options_of
from replay.cli._reports import plain


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="PLUGIN", help="NAME or FILE.py")
    add_report_options(parser)


def _describe(name: str) -> dict[str, Any]:
    cls = _loader.find_class(name)
    options = []
    for option in options_of(cls).values():
        required = option.default is inspect.Parameter.empty
        default = None if required else plain(option.default)
        options.append(
            {
                "name": option.name,
                "type": option.type_name,
                "required": required,
                "default": default,
            }
        )
    return {
        "name": name,
        "help": inspect.cleandoc(vars(cls).get("__doc__") or ""),
        "options": options,
    }


def _describe_installed(name: str) -> dict[str, Any]:
    """One broken package must not hide the rest."""
    try:
        return _describe(name)
    except Exception as error:
        return {"name": name, "help": f"It cannot be loaded: {error}", "options": []}


def run(arguments: argparse.Namespace) -> int:
    with _loader.running_plugins():
        plugins = list(map(_describe, arguments.names))
    plugins = plugins or list(map(_describe_installed, _loader.installed_names()))
    lines = []
    for plugin in plugins:
        lines += [plugin["name"], *(f"  {line}".rstrip() for line in plugin["help"].splitlines())]
        lines += ["  options:"] if plugin["options"] else []
        for option in plugin["options"]:
            remark = "required" if option["required"] else f"default: {option['default']}"
            lines.append(f"    {option['name']}=<{option['type']}>  ({remark})")
    report(arguments, {"plugins": plugins}, list(map(printable, lines)))
    return 0
