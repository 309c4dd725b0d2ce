"""TAU's profiles: a file for each thread, and with several events a folder for each."""

import re
from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path

import numpy as np

from replay._profiling._groups import Group
from replay._profiling._paths import NONE, sum_by
from replay._profiling._profile import Profile
from replay._profiling._run import Run, Thread
from replay._profiling._sizes import by_call
from replay._profiling._stacks import stacks
from replay._profiling._views import Options
from replay._text import command_line, printable

_ROOT = ".TAU application"
_FILE = re.compile(r"profile\.\d+\.\d+\.\d+")
_GROUPS = {
    Group.USER: "TAU_USER",
    Group.MPI: "MPI",
    Group.OPENMP: "TAU_OPENMP",
    Group.OPENMP_RUNTIME: "TAU_OPENMP_RUNTIME",
    Group.IO: "TAU_IO",
}
_SIGNS = {'"': "'", "=>": "= >", "[{": "[ {", "[@]": "[ @ ]"}
"""The format gives these a meaning, and has no escapes."""


def _clean(name: str) -> str:
    for sign, substitute in _SIGNS.items():
        name = name.replace(sign, substitute)
    return printable(name).strip() or "_"


def _files(threads: Sequence[Thread]) -> dict[str, list[Thread]]:
    """A node is a rank, or without ranks a process."""
    has_ranks = any(thread.process.rank is not None for thread in threads)
    nodes: dict[object, int] = {}
    files: dict[str, list[Thread]] = {}
    for thread in threads:
        node = thread.process.rank if has_ranks else nodes.setdefault(thread.process, len(nodes))
        if node is not None:
            files.setdefault(f"profile.{node}.0.{thread.number}", []).append(thread)
    return files


def _header(run: Run, column: int, thread: Thread, rows: int) -> str:
    event = run.events[column]
    attributes = {
        "Metric Name": event.name,
        "Metric Kind": event.kind,
        "Command Line": command_line(thread.process.argv),
        "pid": thread.process.pid,
        "tid": thread.tid,
    }
    metadata = "".join(
        f"<attribute><name>{name}</name><value>{escape(str(value))}</value></attribute>"
        for name, value in attributes.items()
    ).replace("#", "&#35;")  # readers split the line at a `#`
    return (
        f"{rows} templated_functions_MULTI_{event.name}\n"
        f"# Name Calls Subrs Excl Incl ProfileCalls # <metadata>{metadata}</metadata>\n"
    )


def _line(name: str, figures: Sequence[int], group: str) -> str:
    return f'"{name}" {" ".join(map(str, figures))} 0 GROUP="{group}" \n'


def _functions(run: Run, profile: Profile, column: int, labels: list[str]) -> Iterator[str]:
    flat, edges, paths = profile.flat, profile.edges, profile.paths
    groups = {n: _GROUPS[run.functions[n].group] for n in {*flat.function, *paths.function}}
    children = sum_by(edges.caller, edges.calls, len(labels) + 1)  # NONE is the last
    yield _line(_ROOT, (1, children[NONE], 0, profile.total[column]), "TAU_DEFAULT")
    costs = flat.exclusive[:, column], flat.inclusive[:, column]
    table = np.column_stack([flat.calls, children[flat.function], *costs]).tolist()
    for function, figures in zip(flat.function.tolist(), table, strict=True):
        yield _line(labels[function], figures, groups[function])
    children = sum_by(paths.parent, paths.calls, len(paths) + 1)[:-1]
    costs = paths.exclusive[:, column], paths.inclusive[:, column]
    table = np.column_stack([paths.calls, children, *costs]).tolist()
    for row, stack in stacks(paths, labels):
        group = f"TAU_CALLPATH|{groups[paths.function[row]]}"
        yield _line(" => ".join([_ROOT, *stack]), table[row], group)


def _user_events(threads: Sequence[Thread]) -> Iterator[str]:
    tables = [thread.transfers for thread in threads]
    events = {(transfer, ""): sizes for transfer, sizes in by_call(tables).items()} | {
        (transfer, f", peer {transfer.peer}"): sizes
        for transfer, sizes in by_call(tables, with_peers=True).items()
        if transfer.peer is not None
    }
    events = {key: sizes for key, sizes in events.items() if key[0].size != "unknown"}
    if events:
        yield f"{len(events)} userevents\n# eventname numevents max min mean sumsqr\n"
    for (transfer, peer), sizes in events.items():
        what = "Message size" if transfer.group == "mpi" else "Bytes"
        bound = "" if transfer.size == "exact" else f", {transfer.size}"
        name = f"{what} for {transfer.call} ({transfer.direction}{peer}{bound})"
        figures = sizes.count, sizes.most, sizes.least, sizes.total / sizes.count, sizes.squares
        yield f'"{name}" {" ".join(f"{figure:.16G}" for figure in figures)}\n'


def _clear(folder: Path) -> None:
    """Readers would take the files of an earlier profile for more threads of this one."""
    for place in folder, *folder.glob("MULTI__*/"):
        for path in place.glob("profile.*"):
            if _FILE.fullmatch(path.name):
                path.unlink()
        if place != folder and not any(place.iterdir()):
            place.rmdir()


def write_tau(run: Run, threads: Sequence[Thread], options: Options, folder: Path) -> None:
    _clear(folder)
    names = [re.sub(r"\W", "_", event.name) for event in run.events]
    places = [folder / f"MULTI__{name}" for name in names] if len(names) > 1 else [folder]
    labels = run.functions.labels(_clean)
    for name, members in _files(threads).items():
        whole = run.profile(members)
        profile = Profile(whole.flat, whole.edges, options.pruned(whole.paths))
        rows = 1 + len(profile.flat.function) + len(profile.paths)
        for column, place in enumerate(places):
            place.mkdir(exist_ok=True)
            with open(place / name, "w", encoding="utf-8") as file:
                file.write(_header(run, column, members[0], rows))
                file.writelines(_functions(run, profile, column, labels))
                file.write("0 aggregates\n")
                file.writelines(_user_events(members))
