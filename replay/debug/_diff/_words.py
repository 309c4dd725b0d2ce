"""The result of a comparison as text."""

import shlex
from collections.abc import Iterator, Sequence

from replay._text import printable
from replay.debug._diff._analysis import Input, Parting, Result, Setting, Step
from replay.debug._explain._stacks import own_place, stack_lines, summary

_LETTERS = "AB"
_IN_FULL, _IN_BRIEF, _MOST_INPUTS, _MOST_SETTINGS, _WIDTH = 2, 8, 5, 8, 160
_HEADINGS = {
    "input": "Inputs that differ",
    "call": "System calls that only one run makes",
    "output": "Outputs that differ",
}


def _cut(text: str) -> str:
    return text if len(text) <= _WIDTH else f"{text[: _WIDTH - 45]} ... {text[-40:]}"


def _at(step: Step) -> str:
    return str(own_place(step.backtrace)) if step.backtrace else "its start"


def _input(found: Input, title: str) -> Iterator[str]:
    first = next(step for step in found.steps if step)
    yield f"  {title}, in {summary(first.backtrace)}:"
    for letter, step in zip(_LETTERS, found.steps, strict=True):
        yield f"    {letter}: " + (f"{_cut(step.text)}  (at {step.position:,})" if step else "none")
    if found.data:
        yield f"    the data first differs at byte {found.data_offset:,}:"
        yield from (
            f"    {letter}: {data}" for letter, data in zip(_LETTERS, found.data, strict=True)
        )


def _headline(parting: Parting, result: Result) -> str:
    who = "The runs part"
    if max(result.threads) > 1:
        who = f"Thread {parting.thread} of {parting.program} parts"
    one, other = parting.steps
    if parting.is_same_branch:
        return f"{who} in {_at(one)}"
    if one.is_end and other.is_end:
        return f"{who} only at the end, after the same branches"
    return f"{who} at no common branch: " + (
        f"in {_LETTERS[other.is_end]} it ends early"
        if one.is_end or other.is_end
        else "a library or a signal led to other code"
    )


def _parting(parting: Parting, result: Result) -> Iterator[str]:
    yield _headline(parting, result)
    for letter, step in zip(_LETTERS, parting.steps, strict=True):
        where = "" if parting.is_same_branch else f"in {_at(step)}, "
        yield f"  {letter}: {where}{step.text}, at position {step.position:,}"
    stacks = [stack_lines(step.backtrace, most=12) for step in parting.steps]
    if stacks[0] == stacks[1]:
        yield from ("  Backtrace in both:", *stacks[0])
    else:
        for letter, stack in zip(_LETTERS, stacks, strict=True):
            yield from (f"  Backtrace in {letter}:", *stack)
    if parting.last_input:
        yield from _input(parting.last_input, "The last input that differs before that")
    elif max(result.threads) > 1:
        yield "  No system call or signal of this thread differs before that."
    for letter, step in zip(_LETTERS, parting.steps, strict=True):
        yield f"  Open {letter}: {step.command}"


def _partings(result: Result) -> Iterator[list[str]]:
    own = [parting for parting in result.partings if not parting.is_consequence]
    own = own or result.partings[:1]
    for parting in own[:_IN_FULL]:
        yield list(_parting(parting, result))
    if rest := own[_IN_FULL:]:
        lines = [
            f"  {_headline(parting, result)} (positions {parting.steps[0].position:,}"
            f" and {parting.steps[1].position:,})"
            for parting in rest[:_IN_BRIEF]
        ]
        yield ["Later:", *lines, *_more(len(rest) - _IN_BRIEF)]
    if cut := [parting.thread for parting in result.partings if parting not in own]:
        yield [f"Ended earlier in one run, but alike until then: {_threads(cut)}"]


def _more(number: int) -> list[str]:
    return [f"  ... and {number:,} more; --json lists them"] if number > 0 else []


def _threads(names: Sequence[str]) -> str:
    rest = f" and {len(names) - _IN_BRIEF:,} more" if len(names) > _IN_BRIEF else ""
    return f"thread{'s' * (len(names) > 1)} {', '.join(names[:_IN_BRIEF])}{rest}"


def _setting(setting: Setting) -> str:
    one, other = ("absent" if value is None else _cut(value) or '""' for value in setting.values)
    return f"  {f'{setting.kind} {setting.name}'.strip()}: {one} in A, {other} in B"


def _sections(result: Result) -> Iterator[list[str]]:
    compared = ", ".join(result.images[:_IN_BRIEF]) + ", ..." * (len(result.images) > _IN_BRIEF)
    yield from _partings(result)
    if not result.partings:
        same = f"The runs take the same branches in {compared}" if compared else "No code compares"
        if any(name.startswith("branches of") for name in result.noise):
            same = "No branch follows from a different input"
        yield [same + ("." if result.is_different else ", and no input that matters differs.")]
    shown = [parting.last_input for parting in result.partings[:_IN_FULL]]
    for kind, heading in _HEADINGS.items():
        if found := [each for each in result.inputs if each.kind == kind and each not in shown]:
            lines = [line for i in found[:_MOST_INPUTS] for line in _input(i, f"Thread {i.thread}")]
            yield [f"{heading}:", *lines, *_more(len(found) - _MOST_INPUTS)]
    if settings := result.settings:
        lines = list(map(_setting, settings[:_MOST_SETTINGS]))
        yield ["The runs are set up differently:", *lines, *_more(len(settings) - _MOST_SETTINGS)]
    notes = [
        f"Only in {letter}: {_threads(names)}"
        for letter, names in zip(_LETTERS, result.unmatched_threads, strict=False)
        if names
    ]
    if result.noise:
        notes.append(f"Set aside, as they differ between any two runs: {', '.join(result.noise)}")
    first = result.partings[0] if result.partings else None
    if first and not result.settings and not any(i.kind == "input" for i in result.inputs):
        if max(result.threads) > 1:
            notes.append("The order of the threads may be the cause: try `pinball races`.")
        elif not first.last_input:
            notes.append("The cause may be an address, uninitialised memory, rdtsc or rdrand.")
    for file, status in zip(result.files, result.exit_statuses, strict=True):
        if status != 0 and result.is_different:
            notes.append(f"How it failed: pinball explain {shlex.quote(file)}")
    if notes:
        yield notes


def describe(result: Result) -> list[str]:
    lines = [
        f"{letter}: {file} ({'incomplete' if status is None else f'exit status {status}'})"
        for letter, file, status in zip(_LETTERS, result.files, result.exit_statuses, strict=True)
    ]
    for section in _sections(result):
        lines += "", *section
    return list(map(printable, lines))
