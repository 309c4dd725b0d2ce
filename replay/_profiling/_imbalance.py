"""How unevenly the ranks of a job, or the threads of a process, share the first event."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from replay._profiling._activity import Activity
from replay._profiling._groups import WAITING, Group
from replay._profiling._parts import Part, divide
from replay._profiling._paths import Numbers
from replay._profiling._profile import unite
from replay._profiling._run import Run, Thread

_WORK = [group for group in Group if group not in WAITING]


def _activities(threads: Sequence[Thread]) -> list[Activity]:
    return [thread.activity for thread in threads if thread.activity]


def _spread(total: int, most: int, slowest: Part, members: int) -> dict[str, Any]:
    return {
        "mean": total / members,
        "max": most,
        "ratio": most * members / total if total else 1.0,
        "slowest": slowest.identity.get("tid", slowest.identity["rank"]),
    }


def _spread_of(costs: Numbers, parts: list[Part]) -> dict[str, Any]:
    return _spread(int(costs.sum()), int(costs.max()), parts[costs.argmax()], len(parts))


def _functions(run: Run, parts: list[Part]) -> list[dict[str, Any]]:
    """The one that holds the slowest back most comes first."""
    members = [(n, each) for n, part in enumerate(parts) for each in _activities(part.threads)]
    function, member, work = unite(
        [
            np.concatenate([each.function for _, each in members]),
            np.concatenate([np.full(len(each.function), n) for n, each in members]),
        ],
        [np.concatenate([each.work for _, each in members])],
    )
    order = np.lexsort((-work, function))
    numbers, starts = np.unique(function[order], return_index=True)
    totals, largest = unite([function], [work])[1], order[starts]
    rows = [
        {"name": run.functions[number].name, **_spread(total, most, parts[who], len(parts))}
        for number, total, most, who in zip(
            *(each.tolist() for each in (numbers, totals, work[largest], member[largest])),
            strict=True,
        )
    ]
    return sorted(rows, key=lambda row: row["mean"] - row["max"])


def _among(run: Run, parts: list[Part]) -> dict[str, Any]:
    costs = np.array([sum(each.costs[:, 0] for each in _activities(p.threads)) for p in parts])
    return {
        "members": len(parts),
        "work": _spread_of(costs[:, _WORK].sum(axis=1), parts),
        "groups": [
            {"name": group.word, **_spread_of(costs[:, group], parts)}
            for group in Group
            if costs[:, group].any()
        ],
        "functions": _functions(run, parts),
    }


def _team(threads: list[Thread]) -> list[Thread]:
    """Those that share the work: OpenMP's if it is in use, and never MPI's own."""
    team = [each for each in threads if each.activity and each.activity.calls[Group.OPENMP]]
    return team or [each for each in threads if each.activity and not each.activity.is_helper]


def imbalance(run: Run, threads: Sequence[Thread]) -> Iterator[dict[str, Any]]:
    if len(ranks := divide(threads, "rank")) > 1:
        yield {"across": "ranks", **_among(run, ranks)}
    for process in divide(threads, "process"):
        if len(team := _team(process.threads)) > 1:
            yield {"across": "threads", **process.identity, **_among(run, divide(team, "thread"))}
