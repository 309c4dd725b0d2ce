"""The pinballs of a batch, and what each of them weighs."""

import math
import os
import re
from collections.abc import Iterable
from typing import Any, TypedDict

from pinballs import PinballError, Reader, RegionInfo
from replay._errors import UsageError


class Member(TypedDict):
    path: str
    weight: float | None
    """None if the pinball cannot be read."""
    share: float
    """Of the weight of those that succeeded."""
    instructions: int | None
    """Without the warm-up."""
    region: RegionInfo | None
    cached: bool
    error: str | None
    warnings: list[str]
    reports: dict[str, Any] | None


def _in_folder(folder: str) -> list[str]:
    def naturally(name: str) -> list[str]:
        return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]

    try:
        names = [name for name in os.listdir(folder) if name.endswith(".pinball")]
    except OSError as error:
        raise PinballError(f"cannot read the folder {folder}: {error.strerror}") from None
    if not names:
        raise UsageError(
            f"the folder {folder} has no file that ends in .pinball\n"
            "`pinball simpoint --regions` and `pinball slice` write regions"
        )
    return [os.path.join(folder, name) for name in sorted(names, key=naturally)]


def _member(path: str) -> Member:
    member = Member(
        path=path,
        weight=None,
        share=0.0,
        instructions=None,
        region=None,
        cached=False,
        error=None,
        warnings=[],
        reports=None,
    )
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # opening a pipe could hang
            raise PinballError(f"cannot read {path}: it is no regular file")
        with Reader(path) as reader:
            info = reader.info()
    except PinballError as error:
        member["error"] = str(error)
        return member
    member["region"] = region = info["region"]
    if region or info["instructions"]:
        member["weight"] = region["weight"] if region else 1.0
        member["instructions"] = region["length"] if region else info["instructions"]
    return member


def members_of(places: Iterable[str]) -> list[Member]:
    """A pinball that is named twice counts once."""
    paths: dict[str, str] = {}
    for place in places:
        for path in _in_folder(place) if os.path.isdir(place) else [place]:
            paths.setdefault(os.path.realpath(path), path)
    if not paths:
        raise UsageError("no pinball is named")
    return list(map(_member, paths.values()))


def succeeded(members: list[Member]) -> list[Member]:
    return [each for each in members if not each["error"]]


def set_shares(members: list[Member]) -> None:
    good = succeeded(members)
    total = math.fsum(each["weight"] or 0 for each in good)
    for each in good:
        each["share"] = (each["weight"] or 0) / total if total else 1 / len(good)


def missing_weight(members: list[Member]) -> float:
    """The share of those that failed. What cannot be read has what the others leave of 1."""
    known = [each["weight"] for each in members if each["weight"] is not None]
    good = succeeded(members)
    total = math.fsum(known)
    if unknown := len(members) - len(known):
        total = 1 if total < 1 else total + unknown * total / len(known)
    if not (total and good):
        return 1 - len(good) / len(members)
    return max(1 - math.fsum(each["weight"] or 0 for each in good) / total, 0.0)


def mixes_points(regions: list[RegionInfo]) -> bool:
    """Whether there are simulation points and other slices, whose weights have no common scale."""
    return len({each["cluster"] is None for each in regions}) > 1


def common_run(members: list[Member]) -> RegionInfo | None:
    """One of the regions, if all are of one run and have been given weights."""
    regions = [each["region"] for each in succeeded(members) if each["region"]]
    if not regions or len(regions) < len(succeeded(members)):
        return None
    if len({(each["origin"], each["whole"]) for each in regions}) > 1:
        return None
    if mixes_points(regions):
        return None
    are_weighed = any(each["weight"] != 1 or each["cluster"] is not None for each in regions)
    return regions[0] if are_weighed else None
