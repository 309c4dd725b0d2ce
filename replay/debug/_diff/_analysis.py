"""Compares two runs, and gives the result as plain data. Each pair is in the order A, B."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from os.path import basename, commonprefix

from replay._batches import BranchKind
from replay._code import Instruction
from replay._errors import UsageError
from replay._images import is_system_image
from replay._text import command_line, suggestion
from replay.debug._diff._flow import Branch, Hashes, first_unlike, no_branches
from replay.debug._diff._inputs import Comparison, Difference, Entry, Kind
from replay.debug._diff._side import Moment, Side, Snapshot, matches
from replay.debug._explain._run import Run
from replay.debug._explain._stacks import Place, place_at
from replay.tracers._strace.kinds import quote

_SET_BY_SHELLS = {"_", "OLDPWD", "SHLVL"}
_MOST_STRETCHES, _MOST_INPUTS, _EXCERPT = 256, 100, 32
_ACTIONS = {
    BranchKind.INDIRECT_JUMP: "jumps to",
    BranchKind.CALL: "calls",
    BranchKind.INDIRECT_CALL: "calls",
    BranchKind.RETURN: "returns to",
}


@dataclass
class Step:
    """What a thread does in one run."""

    pid: int
    tid: int
    position: int
    text: str
    backtrace: list[Place]
    command: str
    order: int
    """Orders the steps of one run, over all its processes."""
    is_end: bool = False


@dataclass
class Input:
    thread: str
    kind: Kind
    steps: list[Step | None]
    data_offset: int | None = None
    data: list[str] | None = None
    """From just before the first byte that differs."""


@dataclass
class Parting:
    thread: str
    program: str
    steps: list[Step]
    is_same_branch: bool
    is_consequence: bool
    """In one run the thread was merely ended before it got that far."""
    last_input: Input | None = None


@dataclass
class Setting:
    kind: str
    name: str
    values: list[str | None]


@dataclass
class Result:
    files: list[str]
    exit_statuses: list[int | None]
    threads: list[int]
    is_different: bool = False
    images: list[str] = field(default_factory=list)
    """Those whose control flow was compared."""
    partings: list[Parting] = field(default_factory=list)
    inputs: list[Input] = field(default_factory=list)
    settings: list[Setting] = field(default_factory=list)
    unmatched_threads: list[list[str]] = field(default_factory=list)
    noise: dict[str, int] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def _settings(sides: Sequence[Side]) -> Iterator[Setting]:
    commands: list[str | None] = [command_line(side.run.info["argv"]) for side in sides]
    if commands[0] != commands[1]:
        yield Setting("command", "", commands)
    builds = [{basename(p): id for p, id in side.setup.build_ids.items()} for side in sides]
    for kind, (one, other) in ("image", builds), ("variable", [s.setup.environment for s in sides]):
        for name in sorted((one.keys() | other.keys()) - _SET_BY_SHELLS):
            if one.get(name) != other.get(name):
                yield Setting(kind, name, [one.get(name), other.get(name)])


def _pair_images(a: Side, b: Side, warnings: list[str]) -> list[tuple[str, str]]:
    def identity(side: Side, path: str) -> str:
        return side.setup.build_ids[path] or basename(path)

    theirs = {identity(b, path): path for path in b.hashes}
    pairs = [(path, theirs[identity(a, path)]) for path in a.hashes if identity(a, path) in theirs]
    lone = [
        {basename(path) for path in side.hashes if all(path != pair[n] for pair in pairs)}
        for n, side in enumerate((a, b))
    ]
    first = [side.run.info["processes"][0]["program"] for side in (a, b)]
    if len({s.setup.build_ids.get(p) or p for s, p in zip((a, b), first, strict=True)}) > 1:
        names = " and ".join(map(basename, first))
        what = (
            f"two builds of {basename(first[0])}" if len(set(map(basename, first))) < 2 else names
        )
        warnings.append(f"the programs differ: these are runs of {what}")
    if rebuilt := sorted(lone[0] & lone[1]):
        warnings.append(
            f"the builds of {', '.join(rebuilt)} differ, so their branches do not compare"
        )
    return pairs


def _first_branches(
    sides: Sequence[Side], pairs: list[tuple[str, str]], threads: list[str]
) -> dict[str, list[Branch | None]]:
    """For each thread that parts, its first branch in each run that the other run lacks."""
    stretches = []
    for paths in pairs:
        for name in threads:
            one, other = (
                s.hashes[p].get(name, Hashes()) for s, p in zip(sides, paths, strict=True)
            )
            if (number := one.first_difference(other)) is not None:
                start = min(h.starts[number] for h in (one, other) if number < len(h.starts))
                stretches.append((start, paths, name, number))
    stretches = sorted(stretches)[:_MOST_STRETCHES]
    tables = [
        side.list_branches({(paths[n], name): number for _, paths, name, number in stretches})
        for n, side in enumerate(sides)
    ]
    found: dict[str, list[Branch | None]] = {}
    for _, paths, name, __ in stretches:
        unlike = first_unlike(*(tables[n].get((paths[n], name), no_branches()) for n in (0, 1)))
        found[name] = [
            min(filter(None, both), key=lambda branch: branch.position, default=None)
            for both in zip(unlike, found.get(name, unlike), strict=True)
        ]
    return found


def _action(branch: Branch, snapshot: Snapshot) -> str:
    if branch.kind != BranchKind.CONDITIONAL:
        return f"{_ACTIONS[BranchKind(branch.kind)]} {place_at(snapshot.symbols, branch.target)}"
    import iced_x86

    following = iced_x86.Decoder(64, snapshot.code, ip=branch.pc).decode().next_ip
    goal = place_at(snapshot.symbols, branch.target if branch.taken else following)
    way = "taken" if branch.taken else "not taken"
    return f"goes on to {goal} ({Instruction(branch.pc, snapshot.code).mnemonic} {way})"


def _moment(side: Side, name: str, event: Branch | Entry | None) -> Moment:
    task = side.layout.tasks[name]
    return task.pid, event.position if event else max(task.end - (not task.has_faulted), 0)


def _step(side: Side, name: str, event: Branch | Entry | None) -> Step:
    task, moment = side.layout.tasks[name], _moment(side, name, event)
    snapshot = side.snapshots.get(moment)
    text = event.text if isinstance(event, Entry) else task.ending
    if isinstance(event, Branch) and snapshot:
        text = _action(event, snapshot)
    order, stack = snapshot[:2] if snapshot else (len(side.snapshots), [])
    command = side.run.debug_command(*moment)
    return Step(task.pid, task.tid, moment[1], text, stack, command, order, event is None)


def _input(sides: Sequence[Side], name: str, difference: Difference) -> Input:
    both = list(zip(sides, difference.entries, strict=True))
    found = Input(name, difference.kind, [_step(side, name, e) if e else None for side, e in both])
    data = [side.data.get(_moment(side, name, entry)) for side, entry in both if entry]
    if len(data) == 2 and data[0] and data[1] and data[0] != data[1]:
        found.data_offset = at = len(commonprefix([data[0], data[1]]))
        start = max(at - _EXCERPT // 2, 0)
        found.data = [quote(each[start : start + _EXCERPT]) for each in data if each]
    return found


def _check_images(sides: Sequence[Side], wanted: Sequence[str]) -> None:
    files = {path for side in sides for path in side.layout.code_files}
    for name in wanted:
        if not any(matches(path, name) for path in files):
            hint = suggestion(name, set(map(basename, files)))
            raise UsageError(f"neither run loads an image named {name}\n{hint}")


def _origin(run: Run) -> int:
    region = run.info["region"]
    return region["start"] - region["warmup"] if region else 0


def compare(runs: Sequence[Run], images: Sequence[str], all_images: bool) -> Result:
    a, b = sides = [Side(run) for run in runs]
    with closing(a.log), closing(b.log):
        _check_images(sides, images)
        for side in sides:
            side.survey(side.images(images, all_images))
        statuses = [run.info["exit_status"] for run in runs]
        result = Result([run.path for run in runs], statuses, [len(s.layout.tasks) for s in sides])
        result.warnings += [
            f"{run.path} is incomplete, and is compared as far as it goes"
            for run in runs
            if not run.info["complete"]
        ]
        if len({_origin(run) for run in runs}) > 1:
            result.warnings.append(
                "a region is compared from its own start, which need not match the other's"
            )
        _fill(result, sides, bool(images) or all_images)
    return result


def _fill(result: Result, sides: Sequence[Side], is_chosen: bool) -> None:
    a, b = sides
    threads = [name for name in a.layout.tasks if name in b.layout.tasks]
    result.unmatched_threads = [sorted(side.layout.tasks.keys() - set(threads)) for side in sides]
    result.settings = list(_settings(sides))
    pairs = _pair_images(a, b, result.warnings)
    result.images = [basename(path) for path, _ in pairs]
    branches = _first_branches(sides, pairs, threads)
    # The branches of a shell or an interpreter differ between any two runs.
    needs_input = not is_chosen and all(is_system_image(path) for path, _ in pairs)

    def is_same_task(one: int, other: int) -> bool:
        return a.layout.name_of(one) == (b.layout.name_of(other) or "")

    comparison = Comparison((a.log, b.log), is_same_task)
    differences, all_noise = [], Counter[str]()
    for name in threads:
        one, other = (to.position if to else math.inf for to in branches.get(name, [None, None]))
        found, noise = comparison.differences(name, (one, other))
        if needs_input and name in branches and not any(each.kind == "input" for each in found):
            del branches[name]
            found, noise = comparison.differences(name, (math.inf, math.inf))
            noise[f"branches of {a.layout.tasks[name].program}"] = 1
        endings = [side.layout.tasks[name].ending for side in sides]
        if endings[0] != endings[1] and any("killed" in ending for ending in endings):
            branches.setdefault(name, [None, None])
        differences += [(name, each) for each in found if each.kind != "noise" or name in branches]
        all_noise += noise
    del differences[_MOST_INPUTS:]
    for n, side in enumerate(sides):
        entries = [(name, entry) for name, each in differences if (entry := each.entries[n])]
        moments = {_moment(side, name, both[n]) for name, both in branches.items()}
        moments |= {_moment(side, *each) for each in entries}
        side.visit(moments, {_moment(side, name, e) for name, e in entries if e.digest})
    result.noise = dict(all_noise.most_common())
    _assemble(result, sides, branches, [_input(sides, *each) for each in differences])


def _assemble(
    result: Result,
    sides: Sequence[Side],
    branches: dict[str, list[Branch | None]],
    inputs: list[Input],
) -> None:
    failing = 0 if result.exit_statuses[0] != 0 == result.exit_statuses[1] else 1

    def when(each: Input) -> int:
        step = each.steps[failing] or each.steps[1 - failing]
        return step.order if step else 0

    inputs.sort(key=when)
    for name, (one, other) in branches.items():
        tasks = [side.layout.tasks[name] for side in sides]
        steps = [_step(side, name, each) for side, each in zip(sides, (one, other), strict=True)]
        sites = {(s.backtrace[0].image, s.backtrace[0].offset) for s in steps if s.backtrace}
        earlier = [i for i in inputs if i.thread == name and i.kind in ("input", "noise")]
        parting = Parting(
            name,
            tasks[failing].program,
            steps,
            is_same_branch=bool(one and other and len(sites) == 1),
            is_consequence=any(
                s.is_end and t.is_cut_short for s, t in zip(steps, tasks, strict=True)
            ),
            last_input=earlier[-1] if earlier else None,
        )
        result.partings.append(parting)
    result.partings.sort(key=lambda each: (each.is_consequence, each.steps[failing].order))
    result.inputs = [each for each in inputs if each.kind != "noise"]
    result.is_different = bool(
        result.partings
        or result.inputs
        or result.settings
        or any(result.unmatched_threads)
        or result.exit_statuses[0] != result.exit_statuses[1]
    )
