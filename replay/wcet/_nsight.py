"""The exports of Nsight Systems: its SQLite database, and the reports of `nsys stats` as CSV."""

import contextlib
import re
import sqlite3
import unicodedata
from collections.abc import Iterator
from itertools import chain, islice, takewhile
from pathlib import Path

from pinballs import PinballError
from replay.wcet._kernels import Launches, launch_shape
from replay.wcet._layout import Layout
from replay.wcet._numbers import Decimal
from replay.wcet._results import Samples
from replay.wcet._table import Table

HOW_TO_EXPORT = (
    "export the launches with `nsys export --type sqlite FILE.nsys-rep`,"
    " or `nsys stats --report cuda_gpu_trace --format csv`"
)
_KERNELS = "CUPTI_ACTIVITY_KIND_KERNEL"
_SIZES = [f"{part}{axis}" for part in ("grid", "block") for axis in "XYZ"]
# The reports cuda_kern_exec_trace and cuda_gpu_trace.
_HEADINGS = {
    "duration": ("kernel dur", "kernel duration", "duration", "dur"),
    "name": ("kernel name", "kernel", "name"),
    "start": ("kernel start", "start"),
    "device": ("devid", "device"),
}
_SHAPES = "grdx", "grdy", "grdz", "blkx", "blky", "blkz", "gridxyz", "blockxyz"
_NEXT_REPORT = "Processing [", " ** ", "** ", "Running ["
_NO_KERNELS = "[cuda mem"


def _from_database(database: sqlite3.Connection, launches: Launches) -> None:
    columns = {row[1] for row in database.execute(f"PRAGMA table_info({_KERNELS})")}
    names = [each for each in ("demangledName", "shortName", "mangledName") if each in columns]
    if not names:
        return
    optional = ", ".join(each if each in columns else "''" for each in ("deviceId", *_SIZES))
    query = f"""
        SELECT coalesce(StringIds.value, kernel.{names[0]}), start, "end" - start, {optional}
        FROM {_KERNELS} AS kernel LEFT JOIN StringIds ON StringIds.id = kernel.{names[0]}
        WHERE "end" >= start"""
    for name, start, duration, device, *sizes in database.execute(query):
        shape = launch_shape(sizes) if _SIZES[0] in columns else ""
        launches.add(str(name), shape, f"device {device}", float(start), duration)


def read_database(path: str, by_launch: bool) -> list[Samples]:
    launches = Launches()
    address = f"{Path(path).resolve().as_uri()}?mode=ro"
    try:
        with contextlib.closing(sqlite3.connect(address, uri=True)) as database:
            database.text_factory = lambda text: text.decode(errors="replace")
            _from_database(database, launches)
    except (sqlite3.Error, ValueError) as error:
        raise PinballError(f"cannot read the database {path}: {error}\n{HOW_TO_EXPORT}") from None
    if not launches:
        raise PinballError(
            f"the database {path} holds no launch of a kernel\n"
            "profile with `nsys profile --trace cuda`; for graphs, add `--cuda-graph-trace node`"
        )
    return launches.series("ns", by_launch)


def refuse_summary(table: Table) -> None:
    if {"total time", "avg", "max"} <= set(table.layout.names()):
        raise PinballError(
            f"{table.where} is a summary, and a bound needs each duration\n{HOW_TO_EXPORT}"
        )


def one_report(lines: Iterator[str], layout: Layout) -> Iterator[str]:
    """`nsys stats` prints one report after another."""
    start = islice(lines, layout.first_line)
    return chain(start, takewhile(lambda line: not line.startswith(_NEXT_REPORT), lines))


def kernel_columns(layout: Layout) -> dict[str, int] | None:
    names = [name.partition(":")[0] for name in layout.names()]  # as in Start:ts_ns
    found = {
        role: names.index(heading)
        for role, headings in _HEADINGS.items()
        for heading in reversed(headings)
        if heading in names
    }
    if not {"duration", "name"} <= found.keys():
        return None
    is_trace = "start" in found or "corrid" in names or "kernel" in names[found["name"]]
    return found if is_trace else None


def _tidy(name: str) -> str:
    """nvprof adds the number of each launch."""
    return re.sub(r" \[\d+\]$", "", " ".join(unicodedata.normalize("NFKC", name).split()))


def read_trace(
    table: Table, columns: dict[str, int], decimal: Decimal | None, by_launch: bool
) -> list[Samples]:
    names, width = table.layout.names(), table.layout.width
    name, duration = columns["name"], columns["duration"]
    start, device = columns.get("start"), columns.get("device")
    shape = [names.index(each) for each in _SHAPES if each in names]
    known: dict[tuple[str, ...], tuple[str, str, str]] = {}
    kernels, durations, starts = [], [], []
    for row in chain.from_iterable(table.batches(duration)):
        row += [""] * (width - len(row))
        key = row[name], "" if device is None else row[device], *[row[each] for each in shape]
        if key not in known:
            sizes = " ".join(key[2:]).split()
            known[key] = _tidy(key[0]), launch_shape(sizes) if sizes else "", key[1]
        kernels.append(known[key])
        durations.append(row[duration])
        starts.append("0" if start is None else row[start])
    launches, unit, notes = Launches(), None, list[str]()
    if durations:
        values, unit, notes = table.parse(durations, duration, decimal)
        del durations
        order = table.parse(starts, duration if start is None else start, decimal).values
        for kernel, begun, value in zip(kernels, order, values, strict=True):
            if not kernel[0][:9].lower().startswith(_NO_KERNELS):
                launches.add(*kernel, begun, value)
    if not launches:
        raise PinballError(f"{table.where} holds no launch of a kernel\n{HOW_TO_EXPORT}")
    return launches.series(unit, by_launch, table.notes + notes)
