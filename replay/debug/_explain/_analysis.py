"""Gathers the facts. One replay goes to the end, and the rest goes back from its checkpoints."""

from collections.abc import Iterator
from contextlib import contextmanager

from replay._selection import ends_early, processes_with
from replay._text import CRASHES, signal_name
from replay.debug._explain._chain import add_write
from replay.debug._explain._facts import Explanation, Link, ThreadFacts, Verdict
from replay.debug._explain._faults import Fault
from replay.debug._explain._history import History
from replay.debug._explain._pipes import Pipes
from replay.debug._explain._recent import Calls, Switches, Tails
from replay.debug._explain._run import Run
from replay.debug._explain._stacks import stack_of
from replay.debug._explain._survey import Life, Received, Survey
from replay.debug._explain._waits import OWNER, Waits, cycles, running

_DEEPEST_STACK, _MOST_PROCESSES, _MOST_RUNNING, _MOST_LOCKS, _MOST_OTHERS = 1 << 19, 12, 8, 4, 4


def _verdict(life: Life) -> Verdict:
    if life.was_stopped:
        return "hang"
    if life.signal:
        return "crash" if life.signal in CRASHES else "signal"
    return "exit" if life.status else "passed"


def _blank(life: Life) -> Explanation:
    return Explanation(_verdict(life), life.pid, life.name, life.argv, life.status, life.signal)


def _threads(history: History, life: Life, first: int) -> list[ThreadFacts]:
    threads = []
    for tid in sorted(history.tids(), key=lambda tid: tid != first):
        stack = stack_of(history.thread(tid), _DEEPEST_STACK if tid == first else 4096)
        end = life.threads[tid].end if tid in life.threads else 0
        threads.append(ThreadFacts(life.pid, tid, life.name, max(end - 1, 0), stack))
    return threads


@contextmanager
def _at_end(run: Run, survey: Survey, life: Life) -> Iterator[tuple[History, Explanation]]:
    result, tails = _blank(life), Tails()
    calls, switches = Calls(life), Switches(life)
    with History(run.path, life.pid, debug_folders=run.debug_folders, echo=tails.add) as history:
        history.progress = run.progress
        history.observe([calls, switches], 0, history.end)
        result.tid, result.position = history.tid, history.now.position
        result.syscalls, result.switches = list(calls.calls), list(switches.switches)
        result.output = tails.lines(2) or calls.tails.lines(2)
        if not result.output and result.verdict in ("exit", "hang"):
            result.output = tails.lines(1) or calls.tails.lines(1)
            result.output_stream = "standard output"
        result.threads = _threads(history, life, history.tid)
        waits = Waits(history, life, survey)
        for thread in result.threads:
            if result.verdict == "hang" or thread.tid != result.tid:
                thread.wait = waits.of(thread.tid, thread.backtrace)
        yield history, result


def _handled_fault(life: Life, result: Explanation) -> Received | None:
    """A handler such as Python's faulthandler reports a fault, and then ends the process."""
    fault = life.fault
    if fault is None or fault.record.fatal or fault.record.tid != result.tid:
        return None
    return fault if any(p.pc == fault.record.pc for p in result.threads[0].backtrace) else None


def _explain_end(run: Run, survey: Survey, life: Life) -> Explanation:
    with _at_end(run, survey, life) as (history, result):
        received = life.fatal
        if fault := _handled_fault(life, result):
            ending = f"with {life.signal}" if life.signal else f"with status {life.status}"
            result.notes.append(f"A handler took the signal, and ended the process {ending}.")
            received, result.verdict = fault, "crash"
            result.signal, result.position = signal_name(fault.record.signal), fault.position
            history.seek(history.moment_of(*fault))
            result.threads[0] = _threads(history, life, fault.record.tid)[0]
            result.syscalls = [call for call in result.syscalls if call.position < fault.position]
        if received:
            Fault(history, life, received.record, result).explain(result.threads[0].backtrace)
    for link in result.history:
        _look_before_fork(run, life, link)
        if link.kind == "unwritten" and run.info["region"]:
            link.text = "Nothing wrote it in this region"
    return result


def _look_before_fork(run: Run, life: Life, link: Link) -> None:
    while link.kind == "unwritten" and life.parent and life.forked_at:
        assert link.address is not None and link.size
        fork, life = life.forked_at - 1, life.parent
        with History(run.path, life.pid, position=fork, debug_folders=run.debug_folders) as history:
            if write := history.last_write(link.address, link.size, fork):
                add_write(history, link, write)
                link.text = f"Last written before the fork, in process {life.pid},"


def _find_lockers(history: History, threads: list[ThreadFacts]) -> None:
    waits = [t.wait for t in threads if t.wait and t.wait.kind == "mutex" and t.wait.targets]
    for address, wait in list({wait.address: wait for wait in reversed(waits)}.items())[
        :_MOST_LOCKS
    ]:
        write = history.last_write((address or 0) + OWNER, 4, history.end.position)
        if write and write.tid in wait.targets:
            stack = history.stack_before(write.position)
            wait.locked = Link("locked", "Locked", history.pid, write.tid, write.position, stack)


def _explain_stopped(run: Run, survey: Survey, life: Life) -> Explanation:
    with _at_end(run, survey, life) as (history, result):
        busy = [thread for thread in result.threads if thread.wait is None and thread.position]
        for thread in busy[:_MOST_RUNNING]:
            thread.wait = running(history, thread)
        _find_lockers(history, result.threads)
    return result


def _descends(life: Life | None, ancestor: Life) -> bool:
    while life and life is not ancestor:
        life = life.parent
    return life is not None


def _connect(run: Run, threads: list[ThreadFacts]) -> None:
    """A wait for a process is one for any of its threads."""
    programs = {thread.pid: thread.program for thread in threads}
    pipes = Pipes()
    if any(thread.wait and thread.wait.descriptor is not None for thread in threads):
        run.replay([pipes])
    for thread in threads:
        if (wait := thread.wait) and (wait.kind == "child" or wait.descriptor is not None):
            pids = wait.targets if wait.kind == "child" else pipes.resolve(thread, programs)
            wait.targets = [t.tid for t in threads if t.pid in pids]
            wait.targets += [pid for pid in pids if pid not in programs]


def _explain_hang(run: Run, survey: Survey, top: Life, is_chosen: bool) -> Explanation:
    # A child that its parent has killed and outlived is no part of the hang.
    lives = [
        life
        for life in survey.lives
        if life.was_stopped and life.position > life.program_start and _descends(life, top)
        if life is top or not life.is_outlived
    ]
    if not lives:
        return _blank(top)
    lives[1:] = lives[1:][-_MOST_PROCESSES:]
    results = [_explain_stopped(run, survey, life) for life in lives]
    threads = [thread for result in results for thread in result.threads]
    _connect(run, threads)
    deadlocks = cycles(threads)

    def interest(result: Explanation) -> tuple[bool, bool, int]:
        is_in_cycle = any(t.tid in cycle for t in result.threads for cycle in deadlocks)
        is_leaf = not any(life.parent and life.parent.pid == result.pid for life in lives)
        return is_in_cycle, is_leaf, result.position or 0

    result = results[0] if is_chosen else max(results, key=interest)
    result.threads = sorted(threads, key=lambda thread: (thread.pid != result.pid, thread.tid))
    result.deadlocks = deadlocks
    return result


def _ending(life: Life) -> str:
    how = f"was killed by {life.signal}" if life.signal else f"exited with status {life.status}"
    return f"{life.name} (process {life.pid}) {how}"


def _notes(run: Run, survey: Survey, result: Explanation) -> Iterator[str]:
    root = survey.lives[0]
    if root.pid != result.pid and root.status is not None:
        yield f"The recorded command, {_ending(root).replace(')', '),', 1)}."
    shown = {root.pid, result.pid, *(thread.pid for thread in result.threads)}
    others = [life for life in survey.ended if life.status and life.pid not in shown]
    if others:
        rest = f"; and {len(others) - _MOST_OTHERS:,} more" * (len(others) > _MOST_OTHERS)
        listed = "; ".join(map(_ending, others[-_MOST_OTHERS:]))
        yield f"Also, {listed}{rest}. --process PID explains another process."
    if (region := run.info["region"]) and ends_early(run.info):
        yield f"That is only the end of a region; the program went on in {region['origin']}."
    elif region and result.verdict != "passed":
        yield (
            f"This is a region: what came before position {region['start'] - region['warmup']:,}"
            f" of {region['origin']} lies outside it. A longer slice reaches further back."
        )
    if not run.info["complete"]:
        reason = (run.info["failure"] or "the file is cut off or damaged").partition("\n")[0]
        yield f"The pinball is incomplete: {reason}."
    elif survey.damage:
        yield str(survey.damage).partition("\n")[0] + "; what follows was not looked at."
    for warning in run.info["warnings"][:_MOST_OTHERS]:
        yield "The recorder warned: " + warning.partition("\n")[0]


def _commands(run: Run, result: Explanation) -> Iterator[tuple[str, str]]:
    if result.position is not None:
        what = "the end" if result.verdict == "hang" else "the failure"
        yield what, run.debug_command(result.pid, result.position)
    links = [link for link in result.main_history() if link.position is not None]
    names = {"write": "the write", "freed": "the free", "unmapped": "the unmapping"}
    for link in [link for link in links if not link.is_passing] or links[-1:]:
        is_first = link.kind in names
        if is_first or link.kind in ("write", "origin"):
            name = names.pop(link.kind) if is_first else "the origin"
            yield name, run.debug_command(link.pid, link.position or 0)


def explain(run: Run, pid: int | None) -> Explanation:
    processes_with(pid, run.path, run.info)
    survey = Survey(run.path)
    life = survey.failure() if pid is None else survey.process(pid)
    if survey.damage and run.info["complete"] and life.status is None:
        raise survey.damage  # it hides the process's end, which would pass for a hang
    if life.was_stopped:
        result = _explain_hang(run, survey, life, pid is not None)
    else:
        result = _explain_end(run, survey, life) if life.status else _blank(life)
    result.notes += _notes(run, survey, result)
    result.commands = dict(_commands(run, result))
    return result
