"""One pass over the file, and then a replay, as far as one is possible."""

from collections.abc import Callable
from typing import Any, TypedDict

from pinballs import Info, PinballError
from replay._secrets._descriptors import Descriptors
from replay._secrets._keys import MAX_KEYS, Keys, Place
from replay._secrets._stored import Stored, salvaged_records
from replay._secrets._tally import MAX_ROWS, Tally


class Disclosure(TypedDict):
    environment: list[str]
    files: list[dict[str, Any]]
    peers: list[dict[str, Any]]
    keys: list[dict[str, Any]]
    gaps: list[str]
    """Why the lists may lack something."""


def _replay(
    path: str, plugin: Descriptors, keys: Keys, progress: Callable[[int, int], None]
) -> list[str]:
    from replay._engine import Engine

    def echo(stream: int, data: bytes) -> None:
        keys.feed(("output", stream), data, Place("the output"))

    try:
        with Engine(path, [plugin], echo=echo, progress=progress) as engine:
            engine.run_all_records()
    except PinballError as error:
        reason = str(error).partition("\n")[0]
        return [f"files read and peers are known only as far as it replays: {reason}"]
    return []


def search(
    path: str, info: Info, reading: Callable[[int], None], replaying: Callable[[int, int], None]
) -> tuple[Disclosure, Callable[[str], str]]:
    """Also returns a function that masks the keys in any text. The others are told of progress."""
    keys, files = Keys(), Tally()
    stored = Stored(keys, files, is_region=info["region"] is not None)
    for record in salvaged_records(path, reading):
        stored.add(record)
    stored.leave_stack()
    keys.end_all()
    plugin = Descriptors(files, (place[1:] for key in keys.found.values() for place in key.places))
    gaps = _replay(path, plugin, keys, replaying)
    for name, *_ in (*files.rows, *plugin.peers.rows):
        keys.feed("names", name.encode() + b"\0", Place("the name of a file"))
    keys.end_all()
    if info["region"]:
        gaps.append(
            "a region has no names for what was opened before it, and its variables are guessed"
            " from its memory"
        )
    if keys.has_more:
        gaps.append(f"only the first {MAX_KEYS:,} keys are listed")
    if files.has_more or plugin.peers.has_more or stored.variables.has_more:
        gaps.append(f"only the first {MAX_ROWS:,} of each list are given")

    def described(places: list[Place]) -> list[dict[str, Any]]:
        first: dict[str, Place] = {}
        for place in places:
            first.setdefault(plugin.origins.get(place[1:]) or place.source, place)
        return [{**place._asdict(), "source": source} for source, place in first.items()]

    disclosure = Disclosure(
        environment=sorted(name for name, *_ in stored.variables.rows),
        files=[
            {"path": name, "how": how, "bytes": size}
            for (name, how), size in sorted(files.rows.items())
        ],
        peers=[
            {"address": name, "bytes": size}
            for (name, *_), size in sorted(plugin.peers.rows.items())
            if size or name != "unnamed sockets"
        ],
        keys=[
            {
                "kind": key.kind,
                "masked": key.masked,
                "length": len(value),
                "places": described(key.places),
            }
            for value, key in keys.found.items()
        ],
        gaps=gaps,
    )
    return disclosure, keys.masker()
