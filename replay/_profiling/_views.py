"""The views of a profile, as the plain data of `--json`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from replay._errors import UsageError
from replay._profiling._filter import matcher
from replay._profiling._groups import Group
from replay._profiling._imbalance import imbalance
from replay._profiling._parts import divide
from replay._profiling._paths import NONE, Numbers, Paths
from replay._profiling._profile import Profile, unite
from replay._profiling._run import Run, Thread
from replay._profiling._sizes import Sizes, Transfer, by_call
from replay._text import suggestion

Row = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Options:
    views: Sequence[str] = ("flat",)
    by: str | None = None
    function: str | None = None
    sort: str = "exclusive"
    top: int | None = None
    max_depth: int | None = None
    min_percent: float = 0

    def pruned(self, paths: Paths) -> Paths:
        """What is cut off counts as the own cost of the last function that stays."""
        if self.max_depth is None and not self.min_percent:
            return paths
        least = paths.exclusive[:, 0].sum() * self.min_percent / 100
        is_cut = paths.inclusive[:, 0] < least
        if self.max_depth is not None:
            is_cut |= paths.depth > self.max_depth
        return paths.keeping(paths.nearest(is_cut & (paths.parent != NONE)) == NONE)


def _rows(run: Run, names: list[Row], calls: Numbers, **costs: Numbers) -> list[Row]:
    rows = [{**name, "calls": count} for name, count in zip(names, calls.tolist(), strict=True)]
    for key, table in costs.items():
        for row, value in zip(rows, table[:, 0].tolist(), strict=True):
            row[key] = value
    for column, event in enumerate(run.events if len(run.events) > 1 else ()):
        for key, table in costs.items():
            for row, value in zip(rows, table[:, column].tolist(), strict=True):
                row.setdefault("events", {}).setdefault(event.name, {})[key] = value
    return rows


def _names(run: Run, numbers: Numbers) -> list[Row]:
    return [
        {
            "name": each.name,
            "image": each.image or None,
            "offset": each.offset,
            "group": each.group.word,
        }
        for each in map(run.functions.__getitem__, numbers.tolist())
    ]


def _flat(run: Run, profile: Profile, rows: Numbers) -> list[Row]:
    flat = profile.flat
    costs = {"exclusive": flat.exclusive[rows], "inclusive": flat.inclusive[rows]}
    return _rows(run, _names(run, flat.function[rows]), flat.calls[rows], **costs)


def _ranking(profile: Profile, sort: str) -> Numbers:
    key = getattr(profile.flat, sort)
    return np.argsort(-(key[:, 0] if key.ndim > 1 else key), kind="stable")


def _tree(run: Run, paths: Paths) -> list[Row]:
    rows = paths.order
    costs = {"exclusive": paths.exclusive[rows], "inclusive": paths.inclusive[rows]}
    tree = _rows(run, _names(run, paths.function[rows]), paths.calls[rows], **costs)
    for row, depth in zip(tree, paths.depth[rows].tolist(), strict=True):
        row["depth"] = depth
    return tree


def _neighbours(run: Run, profile: Profile, near: Numbers, far: Numbers, number: int) -> list[Row]:
    edges, rows = profile.edges, (near == number) & (far != NONE)
    function, calls, inclusive = unite([far[rows]], [edges.calls[rows], edges.inclusive[rows]])
    order = np.argsort(-inclusive[:, 0], kind="stable")
    return _rows(run, _names(run, function[order]), calls[order], inclusive=inclusive[order])


def matching(run: Run, pattern: str) -> list[int]:
    matches = matcher(pattern)
    return [number for number, each in enumerate(run.functions) if matches(each)]


def no_match(run: Run, pattern: str) -> str:
    names = {min(each.spellings, key=len) for each in run.functions}
    advice = suggestion(pattern, names, otherwise="it may have been inlined, or its image stripped")
    return f"no function that ran matches {pattern}\n{advice}"


def _focus(run: Run, profile: Profile, pattern: str) -> list[Row]:
    if not (numbers := matching(run, pattern)):
        raise UsageError(no_match(run, pattern))
    rows, edges = _ranking(profile, "inclusive"), profile.edges
    rows = rows[np.isin(profile.flat.function[rows], numbers)]
    found = _flat(run, profile, rows)
    for row, number in zip(found, profile.flat.function[rows].tolist(), strict=True):
        row["callers"] = _neighbours(run, profile, edges.function, edges.caller, number)
        row["callees"] = _neighbours(run, profile, edges.caller, edges.function, number)
    return found


def _groups(run: Run, threads: Sequence[Thread]) -> list[Row]:
    calls = np.zeros(len(Group), np.int64)
    costs = np.zeros((len(Group), len(run.events)), np.int64)
    for activity in filter(None, (thread.activity for thread in threads)):
        calls, costs = calls + activity.calls, costs + activity.costs
    groups = [group for group in Group if calls[group] or costs[group].any()]
    names = [{"name": group.word} for group in groups]
    return _rows(run, names, calls[groups], exclusive=costs[groups])


def _sizes(transfer: Transfer, sizes: Sizes) -> Row:
    figures = {"bytes": sizes.total, "min": sizes.least, "max": sizes.most}
    row: Row = {**figures, "mean": sizes.total / sizes.count}
    known = dict.fromkeys(row) if transfer.size == "unknown" else row
    return {"direction": transfer.direction, "size": transfer.size, "count": sizes.count, **known}


def _peers(threads: Sequence[Thread]) -> list[Row]:
    sums: dict[tuple[int, Transfer], Sizes] = {}
    for thread in threads:
        for transfer, sizes in thread.transfers.items():
            if transfer.peer is not None:
                key = thread.process.rank or 0, transfer._replace(call="")
                sums[key] = sums[key] + sizes if key in sums else sizes
    return [
        {"rank": rank, "peer": transfer.peer, **_sizes(transfer, sizes)}
        for (rank, transfer), sizes in sorted(sums.items(), key=lambda item: -item[1].total)
    ]


def _view(run: Run, threads: Sequence[Thread], options: Options) -> Row:
    profile = run.profile(threads)
    data: Row = {
        "events": {
            event.name: {"value": total, "unit": event.unit, "kind": event.kind}
            for event, total in zip(run.events, profile.total, strict=True)
        },
        "function_count": len(profile.flat.function),
        "functions": _flat(run, profile, _ranking(profile, options.sort)[: options.top]),
        "groups": _groups(run, threads),
        "transfers": [
            {"group": transfer.group, "name": transfer.call, **_sizes(transfer, sizes)}
            for transfer, sizes in by_call(thread.transfers for thread in threads).items()
        ],
        "peers": _peers(threads),
    }
    if "tree" in options.views:
        data["paths"] = _tree(run, options.pruned(profile.paths))
    if options.function is not None:
        data["focus"] = _focus(run, profile, options.function)[: options.top]
    return data


def describe(run: Run, threads: Sequence[Thread], options: Options) -> Row:
    data = _view(run, threads, options)
    data["threads"] = len(threads)
    data["processes"] = [part.identity for part in divide(threads, "process")]
    if "imbalance" in options.views:
        data["imbalance"] = [
            {**each, "functions": each["functions"][: options.top]}
            for each in imbalance(run, threads)
        ]
    if options.by:
        data["parts"] = [
            {"label": part.label, **part.identity, **_view(run, part.threads, options)}
            for part in divide(threads, options.by)
        ]
    return data
