"""Lays the views of a profile out for a terminal."""

import shlex
from collections.abc import Iterator, Sequence

from replay._profiling._views import Options, Row
from replay._text import counted, printable, shortened

_INDENTS = 40  # then the depth is given as a number
_UNEVEN_FUNCTIONS = 10


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """The last column is one of words, and the others are of figures."""
    widths = [max(map(len, column)) for column in zip(headings, *rows, strict=True)]
    for *figures, words in headings, *rows:
        yield printable("  ".join([*map(str.rjust, figures, widths), words]).rstrip())


def _share(value: int, total: int) -> str:
    return f"{100 * value / total:.1f}%" if total else "-"


def _costs(
    view: Row, rows: Sequence[Row], keys: Sequence[str], heading: str, names: Sequence[str]
) -> Iterator[str]:
    """Each key for the first event, and the first key for the others."""
    first, *others = view["events"]
    total = view["events"][first]["value"]
    headings = [*(cell for key in keys for cell in (key, "%")), *others, "calls", heading]
    cells = [
        [
            *(cell for key in keys for cell in (f"{row[key]:,}", _share(row[key], total))),
            *(f"{row['events'][event][keys[0]]:,}" for event in others),
            f"{row['calls']:,}",
            name,
        ]
        for row, name in zip(rows, names, strict=True)
    ]
    return _table(headings, cells)


def _names(rows: Sequence[Row]) -> list[str]:
    """With the image, and the offset too where that is not enough."""
    offsets: dict[tuple[str, str], set[int]] = {}
    short = [shortened(row["name"]) for row in rows]
    for row, name in zip(rows, short, strict=True):
        offsets.setdefault((name, row["image"]), set()).add(row["offset"])
    names = []
    for row, name in zip(rows, short, strict=True):
        place = (row["image"] or "").rpartition("/")[2]
        if len(offsets[name, row["image"]]) > 1:
            place += f"+{row['offset']:#x}"
        is_plain = not place or name.startswith(f"{place}+0x")
        names.append(name if is_plain else f"{name}  ({place})")
    return names


def _flat(view: Row) -> Iterator[str]:
    rows = view["functions"]
    yield from _costs(view, rows, ("exclusive", "inclusive"), "function", _names(rows))
    if hidden := view["function_count"] - len(rows):
        yield f"and {counted(hidden, 'more function')}; --top 0 shows all"


def _tree(view: Row) -> Iterator[str]:
    rows = view["paths"]
    names = [
        "  " * min(row["depth"], _INDENTS) + f"[{row['depth']}] " * (row["depth"] > _INDENTS) + name
        for row, name in zip(rows, _names(rows), strict=True)
    ]
    return _costs(view, rows, ("inclusive", "exclusive"), "call path", names)


def _focus(view: Row, function: Row, top: int | None) -> Iterator[str]:
    callers, callees = function["callers"][:top], function["callees"][:top]
    rows = [*callers, function, *callees]
    roles = ["  from "] * len(callers) + [""] + ["    to "] * len(callees)
    names = [role + name for role, name in zip(roles, _names(rows), strict=True)]
    yield from _costs(view, rows, ("inclusive",), "callers and callees", names)
    if hidden := len(function["callers"]) + len(function["callees"]) + 1 - len(rows):
        yield f"and {hidden:,} more; --top 0 shows all"


def _sizes(rows: Sequence[Row], heading: str, names: Sequence[str]) -> Iterator[str]:
    def cells(row: Row, name: str) -> list[str]:
        figures = [row[key] for key in ("count", "bytes", "min", "max", "mean")]
        remark = {"exact": "", "at most": ", at most", "unknown": ", size unknown"}[row["size"]]
        return [*("-" if n is None else f"{round(n):,}" for n in figures), name + remark]

    headings = "count", "bytes", "min", "max", "mean", heading
    return _table(headings, list(map(cells, rows, names)))


def _groups(view: Row, top: int | None) -> Iterator[list[str]]:
    rows = view["groups"]
    yield list(_costs(view, rows, ("exclusive",), "group", [row["name"] for row in rows]))
    for group, heading in ("mpi", "MPI call"), ("io", "system call"):
        if rows := [row for row in view["transfers"] if row["group"] == group]:
            yield list(_sizes(rows, heading, [f"{r['name']}: {r['direction']}" for r in rows]))
    if rows := view["peers"][:top]:
        verbs = {"send": "sends to", "receive": "receives from"}
        names = [f"{row['rank']} {verbs[row['direction']]} {row['peer']}" for row in rows]
        hidden = len(view["peers"]) - len(rows)
        yield [
            *_sizes(rows, "rank", names),
            *[f"and {hidden:,} more; --top 0 shows all"][: bool(hidden)],
        ]


def _imbalance(spread: Row, top: int | None) -> Iterator[str]:
    is_of_ranks = spread["across"] == "ranks"
    owner = "" if is_of_ranks else f" of process {spread['pid']}"
    yield f"Imbalance across {spread['members']:,} {spread['across']}{owner}"
    rows = [
        {**spread["work"], "name": "all work, without MPI and the OpenMP runtime"},
        *({**row, "name": f"group {row['name']}"} for row in spread["groups"]),
        *spread["functions"][: top and min(top, _UNEVEN_FUNCTIONS)],
    ]
    cells = [
        [f"{r['ratio']:.2f}", f"{r['max']:,}", f"{r['mean']:,.0f}", str(r["slowest"]), name]
        for r, name in zip(rows, (shortened(row["name"]) for row in rows), strict=True)
    ]
    slowest = "slowest rank" if is_of_ranks else "slowest tid"
    yield from _table(("max/mean", "max", "mean", slowest, "of"), cells)


def _totals(view: Row) -> Iterator[str]:
    for name, event in view["events"].items():
        yield f"{name}: {event['value']:,} {event['unit']} ({event['kind']})"


def _sections(view: Row, options: Options) -> Iterator[list[str]]:
    if "flat" in options.views:
        yield list(_flat(view))
    if "tree" in options.views:
        remark = f"paths below {options.min_percent:g}% count as their callers' own; "
        yield [*_tree(view), *[f"{remark}--min-percent 0 shows all"][: options.min_percent > 0]]
    for function in view.get("focus", ()):
        yield list(_focus(view, function, options.top))
    if "groups" in options.views:
        yield from _groups(view, options.top)


def _title(data: Row) -> str:
    processes = data["processes"]
    ranks = {process["rank"] for process in processes} - {None}
    counts = [counted(len(processes), "process", "processes"), counted(data["threads"], "thread")]
    counts += [counted(len(ranks), "MPI rank")] if ranks else []
    command = f"{shlex.join(processes[0]['argv'])[:200]}: " if processes else ""
    return printable(command + ", ".join(counts))


def lay_out(data: Row, options: Options) -> list[str]:
    sections = [[_title(data), *_totals(data)]]
    for part in data.get("parts", ()):
        sections += [printable(f"== {part['label']}"), *_totals(part)], *_sections(part, options)
    if "parts" not in data:
        sections += _sections(data, options)
    sections += [list(_imbalance(each, options.top)) for each in data.get("imbalance", ())]
    if data.get("imbalance") == [] and list(options.views) == ["imbalance"]:
        sections.append(["No imbalance: there are not two ranks, nor two threads in a process"])
    return [line for section in sections for line in ("", *section)][1:]
