"""An explanation as text: the answer first, and then the evidence."""

from collections.abc import Iterator

from replay._text import printable
from replay.debug._explain._facts import Explanation, Link, ThreadFacts
from replay.debug._explain._stacks import own_place, stack_lines, summary

_WIDTH, _MOST_GROUPS, _MOST_IDS, _LINK_FRAMES, _OTHER_FRAMES = 200, 12, 4, 8, 10
_UNTIMED = {
    "join",
    "child",
    "mutex",
    "condition variable",
    "rwlock",
    "barrier",
    "semaphore",
    "future",
}


def _cut(text: str) -> str:
    return text if len(text) <= _WIDTH else text[: _WIDTH - 3] + "..."


def _has_threads(result: Explanation) -> bool:
    return len(result.threads) > 1 or bool(result.switches)


def _hang_cause(result: Explanation) -> str:
    waits = [thread.wait for thread in result.threads]
    if result.deadlocks:
        return "was in a deadlock"
    if waits and all(w and not w.is_timed and w.kind in _UNTIMED | {"futex"} for w in waits):
        return "was in a deadlock: every thread waits, and none is left to wake another"
    if any(wait and wait.kind == "spin" for wait in waits):
        return "was spinning"
    is_busy = any(not wait or wait.kind == "running" for wait in waits)
    return "was still running" if is_busy else "was waiting"


def _headline(result: Explanation) -> Iterator[str]:
    who = f"{result.program} (process {result.pid})"
    if result.verdict == "passed":
        yield f"The run passed: {who} exited with status 0."
        return
    if result.verdict == "hang":
        end = f"It was ended by {result.signal}." if result.signal else "The pinball ends there."
        yield f"{who} {_hang_cause(result)}. {end}"
        return
    where = summary(result.threads[0].backtrace)
    if result.verdict == "exit":
        has_caller = any(p.is_own and p.line for p in result.threads[0].backtrace)
        yield f"{who} exited with status {result.exit_status}" + f", in {where}" * has_caller
        return
    verb = "crashed with" if result.verdict == "crash" else "was killed by"
    yield f"{who} {verb} {result.signal}" + f": {result.cause}" * bool(result.cause)
    thread = f"thread {result.tid} " * _has_threads(result)
    yield f"  {thread}in {where}, at position {result.position:,}"
    if result.instruction:
        yield f"  instruction: {result.instruction}"


def _value(value: int | None) -> str:
    return "?" if value is None else f"{value:#x}"


def _link(link: Link, has_threads: bool, is_brief: bool) -> Iterator[str]:
    who = f" by thread {link.tid}" * has_threads
    if link.by_kernel:
        who = " by the kernel" + f", for thread {link.tid}," * has_threads
    when = f"{who} in {summary(link.backtrace)}, at position {link.position or 0:,}"
    if link.kind == "unwritten":
        yield f"  {link.text}: it still holds {_value(link.new)}."
    elif link.position is None:
        yield f"  {link.text}."
    elif link.kind == "write":
        yield f"  {link.text}{when}: {_value(link.old)} -> {_value(link.new)}"
    else:
        yield f"{link.text}{when}"
    lines = stack_lines(link.backtrace, most=_LINK_FRAMES)
    if len(lines) > 1 and not is_brief:
        yield from lines


def _own_frames(link: Link) -> list[int]:
    return [place.pc for place in link.backtrace if place.is_own]


def _history(result: Explanation) -> Iterator[str]:
    links = result.main_history()
    frees = [_own_frames(link) for link in links if link.kind == "freed" and link.backtrace]
    subject = "The bad value"
    for link in links:
        if link.loaded_in:
            place = f"{link.variable} at" if link.variable else "the memory at"
            yield f"{subject} was loaded from {place} {link.address:#x}, in {link.loaded_in}"
            subject = "Before that, it"
        is_repeated = link.kind == "write" and _own_frames(link) in frees
        is_brief = is_repeated or (link.is_passing and link is not links[-1])
        yield from _link(link, _has_threads(result), is_brief)
    if names := [link.variable for link in result.history if link.variable and link not in links]:
        yield f"On its way to the failure it passed through {', '.join(reversed(names))}."


def _name(thread: ThreadFacts, result: Explanation) -> str:
    has_processes = any(each.pid != result.pid for each in result.threads)
    return f"thread {thread.tid}" + f" of {thread.program}" * has_processes


def _deadlocks(result: Explanation) -> Iterator[str]:
    by_tid = {thread.tid: thread for thread in result.threads}
    for cycle in result.deadlocks:
        yield "Deadlock:"
        for thread in map(by_tid.__getitem__, cycle):
            assert thread.wait
            yield f"  {_name(thread, result)}, in {own_place(thread.backtrace)}, {thread.wait.text}"
            yield from _locked(thread)


def _locked(thread: ThreadFacts) -> Iterator[str]:
    if thread.wait and (link := thread.wait.locked):
        yield f"    it was locked in {own_place(link.backtrace)}, at position {link.position:,}"


def _threads(result: Explanation) -> Iterator[str]:
    groups: dict[tuple[str, ...], list[ThreadFacts]] = {}
    for thread in result.threads:
        is_failing = thread.tid == result.tid and result.verdict != "hang"
        state = thread.wait.text if thread.wait else "(failed)" * is_failing
        most = 24 if is_failing else _OTHER_FRAMES
        key = thread.program, state, *stack_lines(thread.backtrace, most=most)
        groups.setdefault(key, []).append(thread)
    for (_, state, *stack), group in list(groups.items())[:_MOST_GROUPS]:
        title = _name(group[0], result).replace("t", "T", 1)
        if len(group) > 1:
            ids = ", ".join(str(thread.tid) for thread in group[:_MOST_IDS])
            title = f"Each of {len(group):,} threads ({ids}{', ...' * (len(group) > _MOST_IDS)})"
        is_alone = len(result.threads) == 1 and result.verdict != "hang"
        yield "Backtrace:" if is_alone else f"{title} {state}".rstrip() + ":"
        if not any(thread.tid in cycle for thread in group for cycle in result.deadlocks):
            yield from (line for thread in group for line in _locked(thread))
        yield from stack
    if len(groups) > _MOST_GROUPS:
        yield f"... and {len(groups) - _MOST_GROUPS:,} other backtraces; --json has them"


def _switches(result: Explanation) -> Iterator[str]:
    for each in result.switches:
        how = "was preempted" if each.is_preempted else "gave way"
        what = f"{how} in {summary(each.backtrace)}" if each.backtrace else "ended"
        yield f"  at {each.position:,}: {each.previous} {what}; {each.following} ran"


def _sections(result: Explanation) -> Iterator[tuple[str, list[str]]]:
    output = f"The end of its {result.output_stream}:", [f"  | {_cut(t)}" for t in result.output]
    is_output_first = result.verdict == "exit" or result.signal == "SIGABRT"
    yield "", list(_headline(result))
    if is_output_first:
        yield output
    yield "", list(_history(result))
    yield "", list(_deadlocks(result))
    is_plain_exit = result.verdict == "exit" and len(result.threads) == 1
    if not is_plain_exit or any(p.is_own and p.line for p in result.threads[0].backtrace):
        yield "", list(_threads(result))
    if not is_output_first:
        yield output
    yield "The last thread switches:", list(_switches(result))
    prefix = "  [{}] " if _has_threads(result) else "  "
    yield "The last system calls:", [_cut(prefix.format(c.tid) + c.text) for c in result.syscalls]
    yield "", result.notes
    width = max(map(len, result.commands), default=0) + 1
    yield "", [f"Open {what + ':':{width}} {words}" for what, words in result.commands.items()]


def describe(result: Explanation) -> list[str]:
    lines: list[str] = []
    for heading, section in _sections(result):
        if section:
            lines += [""] * bool(lines) + [heading] * bool(heading) + section
    return list(map(printable, lines))
