"""The views as text."""

import math
import os
from collections.abc import Callable, Iterator, Sequence

from replay._sampling._sources import source_line
from replay._sampling._tally import Figures
from replay._sampling._views import Row, margin
from replay._text import counted, printable, shortened

_HEADINGS = {
    "loads": "loads",
    "stores": "stores",
    "l1_misses": "L1 miss",
    "l2_misses": "L2 miss",
    "l3_misses": "L3 miss",
    "tlb_misses": "TLB miss",
    "mispredicted": "mispred",
}
_RATES = (  # the figure, what it is a part of, and the words
    ("l1_misses", "accesses", "miss L1"),
    ("l2_misses", "accesses", "miss L2"),
    ("l3_misses", "accesses", "miss L3"),
    ("tlb_misses", "accesses", "miss the TLB"),
    ("taken", "branches", "are taken"),
    ("mispredicted", "branches", "are mispredicted"),
)
_LONGEST_SOURCE = 100


def _rate(hits: int, total: int, words: str) -> str:
    error = 100 * margin(hits, total)
    digits = max(1, math.ceil(-math.log10(error)))
    return f"{hits / total:.{digits}%} ±{error:.{digits}f} {words}"


def summary(total: Figures, *, of_fetches: bool) -> Iterator[str]:
    """Whatever the source cannot tell is left out."""
    samples = total["samples"] or 0
    kinds = {"loads": "load", "stores": "store", "branches": "branch"}
    if mix := [_rate(n, samples, verb) for key, verb in kinds.items() if (n := total[key])]:
        yield f"  instructions  {', '.join(mix)}"
    for whole, label in ("accesses", "fetches" if of_fetches else "accesses"), ("branches",) * 2:
        size = total[whole]
        rates = [
            _rate(hits, size, words)
            for key, of, words in _RATES
            if of == whole and size and (hits := total[key]) is not None
        ]
        if rates:
            yield f"  {label:<12}  {', '.join(rates)}"
    if total["latency"] is not None:
        yield f"  latency       {total['latency'] / samples:,.2f} cycles on average"


def _columns(total: Figures, without: Sequence[str] = ()) -> dict[str, Callable[[Row], str]]:
    def count(key: str) -> Callable[[Row], str]:
        return lambda row: f"{row[key]:,}" if row[key] else "."

    columns = {"samples": count("samples")}
    if cycles := total["latency"]:
        columns["cycles"] = lambda row: f"{row['latency'] / cycles:.1%}"
        columns["latency"] = lambda row: f"{row['latency'] / row['samples']:,.1f}"
    shown = (key for key in _HEADINGS if total[key] is not None and key not in without)
    return columns | {_HEADINGS[key]: count(key) for key in shown}


def _aligned(cells: list[list[str]], labels: list[str]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row, label in zip(cells, labels, strict=True):
        yield "  ".join([*map(str.rjust, row, widths), printable(label)]).rstrip()


def _function(row: Row) -> str:
    name, image = shortened(row["function"]), os.path.basename(row["image"] or "")
    return name if image in name else f"{name} ({image})"


def _line(row: Row) -> str:
    if row["file"] is None:
        return f"{_function(row)}, without lines"
    place = f"{os.path.basename(row['file'])}:{row['line']}"
    text = source_line(row["file"], row["line"])
    return f"{place}  {text[:_LONGEST_SOURCE] if text else 'in ' + shortened(row['function'])}"


def _data(row: Row) -> str:
    name, function = row["name"], row["function"]
    if row["kind"] == "global":
        name = f"{shortened(name)} ({os.path.basename(row['image'])})"
    elif function:
        name = name.replace(function, shortened(function))
    if row["kind"] == "stack" and function:
        return str(name)
    return f"{name}, chiefly in {shortened(row['accessor'])}"


_VIEWS = {  # the label of a row, the heading, and the figures that would say little
    "function": (_function, "function", ("loads", "stores", "l2_misses")),
    "line": (_line, "line", ("loads", "stores", "l2_misses")),
    "data": (_data, "data object", ("mispredicted", "l2_misses")),
}


def table(view: str, rows: list[Row], total: Figures, top: int, order: str) -> Iterator[str]:
    """`top` is 0 for all rows. The figure that they are ordered by is always shown."""
    label, heading, without = _VIEWS[view]
    columns = {
        "share": lambda row: f"{row['share']:.1%}",
        "±": lambda row: f"{math.ceil(1000 * row['error']) / 10}",
        **_columns(total, [key for key in without if key != order]),
    }
    shown = rows[: top or None]
    cells = [list(columns), *([cell(row) for cell in columns.values()] for row in shown)]
    yield from _aligned(cells, [heading, *map(label, shown)])
    if rest := rows[len(shown) :]:
        share = sum(row["share"] for row in rest)
        yield f"and {counted(len(rest), 'more row')} with {share:.1%}; --top 0 shows all"


def listing(function: Row, total: Figures) -> Iterator[str]:
    yield printable(f"{_function(function)}: {function['share']:.1%} of the samples")
    columns = _columns(total, ("loads", "stores", "l2_misses"))
    blank = [""] * len(columns)
    cells, labels = [list(columns)], [""]
    place, end = None, None
    for row in function["instructions"]:
        if end is not None and row["address"] > end:
            cells.append(blank)
            labels.append("    ...")
        if row["file"] and place != (row["file"], row["line"]):
            place = row["file"], row["line"]
            cells.append(blank)
            labels.append(f"{os.path.basename(place[0])}:{place[1]}  {source_line(*place) or ''}")
        cells.append([cell(row) for cell in columns.values()] if row["samples"] else blank)
        target = f"  <{shortened(row['target'])}>" if row["target"] else ""
        labels.append(f"    {row['address']:x}  {row['instruction'] or '(not known)'}{target}")
        end = row["address"] + row["size"]
    yield from _aligned(cells, labels)
