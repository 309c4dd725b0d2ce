"""`pinball info --secrets`."""

import posixpath
import textwrap
from collections.abc import Callable, Iterator
from typing import Any

from pinballs import Info
from replay._secrets import Disclosure, search
from replay._text import byte_size, counted, printable
from replay.cli._console import Progress

_SYSTEM_FOLDERS = (
    *("/usr/bin/", "/usr/sbin/", "/usr/lib/", "/usr/lib64/", "/usr/libexec/", "/usr/share/"),
    *("/usr/include/", "/usr/local/lib/", "/bin/", "/sbin/", "/lib/", "/lib64/", "/sys/"),
)


def _masked(value: Any, mask: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        kept = "kind", "masked", "how"
        return {key: each if key in kept else _masked(each, mask) for key, each in value.items()}
    if isinstance(value, list):
        return [_masked(each, mask) for each in value]
    return mask(value) if isinstance(value, str) else value


def with_secrets(path: str, size: int, info: Info) -> tuple[Info, Disclosure]:
    """The keys are masked in both, so that the report itself can be shown to others."""
    with Progress("searching", "B") as reading, Progress("replaying", " instructions") as replaying:

        def replayed(done: int, total: int) -> None:
            reading.hide()
            replaying.update(done, total)

        found, mask = search(path, info, lambda at: reading.update(at, size), replayed)
    return _masked(info, mask), _masked(found, mask)


def _place(place: dict[str, Any]) -> str:
    if place["position"] is None:
        return f"in {place['source']}"
    return f"from {place['source']}, in process {place['pid']} at position {place['position']:,}"


def _keys(found: Disclosure) -> Iterator[str]:
    for key in found["keys"]:
        yield f"{key['kind']}: {key['masked']} ({counted(key['length'], 'character')})"
        yield from (f"  {_place(place)}" for place in key["places"])


def _files(found: Disclosure) -> Iterator[str]:
    system = []
    for file in found["files"]:
        if posixpath.normpath(file["path"]).startswith(_SYSTEM_FOLDERS):
            system.append(file["bytes"])
        else:
            yield f"{byte_size(file['bytes']):>10}  {file['how']:<6}  {file['path']}"
    if system:
        rest = counted(len(system), "file")
        yield f"{byte_size(sum(system)):>10}  in {rest} of the system, which --json lists"


def describe(found: Disclosure) -> Iterator[str]:
    names = " ".join(found["environment"])
    sections = {
        "Strings that look like keys": list(_keys(found)),
        "Environment variables, whose values are in the pinball": textwrap.wrap(
            names, 96, break_long_words=False, break_on_hyphens=False
        ),
        "Files, and how much of each is in the pinball": list(_files(found)),
        "Network peers, and how much came from each": [
            f"{byte_size(peer['bytes']):>10}  {peer['address']}" for peer in found["peers"]
        ],
    }
    for title, lines in sections.items():
        yield from ("", f"{title}:", *(f"  {printable(line)}" for line in lines or ["none found"]))
    yield ""
    yield from (f"Incomplete: {printable(gap)}." for gap in found["gaps"])
    yield "Keys are found by their looks. A recipient can see all that the program read."
