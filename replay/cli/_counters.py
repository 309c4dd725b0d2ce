"""Count events in a pinball or a live run, or compare a pinball with a baseline.

A replay gives exact events, and modelled ones for caches, TLBs, branches and
cycles. A live run gives measured ones, and exits as its program did. A
comparison exits with 1 if an event has grown by more than its limit.

examples:
  pinball counters --list
  pinball counters run.pinball -e PAPI_TOT_INS,L1_MISS_RATE --by function
  pinball counters run.pinball -e 'LOADS=PAPI_LD_INS/PAPI_TOT_INS' --region solve
  pinball counters -e perf::task-clock,stealtime:::TOTAL -- ./app input
  pinball counters new.pinball --against old.pinball --max-increase 2%
"""

import argparse
import contextlib
import dataclasses
import os
import shutil
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from pinballs import PinballError, Reader
from replay._errors import UsageError
from replay._plugin import Scope
from replay.cli._console import Progress, add_report_options, check_output, count, report, say
from replay.cli._model import add_model_option, processor_of
from replay.cli._record import original_environment
from replay.cli._scope import (
    add_debug_option,
    add_scope_options,
    check_start,
    narrowed,
    tell_of_warmup,
)
from replay.counters import _gate, _json, _text
from replay.counters._listing import list_events
from replay.counters._measuring import blank_values, measure
from replay.counters._metrics import Selection, split
from replay.counters._values import Counts, Values

if TYPE_CHECKING:
    from replay.counters._counting import Counting

_REPLAY_EVENTS = (
    *("PAPI_TOT_INS", "PAPI_LD_INS", "PAPI_SR_INS", "PAPI_BR_CN", "PAPI_FP_OPS"),
    *("replay:::SYSCALLS", "PAPI_TOT_CYC", "IPC", "PAPI_L1_DCM", "L1_MISS_RATE", "PAPI_L2_TCM"),
    *("PAPI_L3_TCM", "PAPI_TLB_DM", "PAPI_BR_MSP", "MISPREDICT_RATE"),
)
_TABLE_EVENTS = "PAPI_TOT_INS", "PAPI_TOT_CYC", "IPC", "PAPI_L1_DCM", "PAPI_BR_MSP"
_LIVE_EVENTS = (
    *("perf::task-clock", "perf::context-switches", "perf::page-faults"),
    *("PAPI_TOT_INS", "PAPI_TOT_CYC", "IPC", "PAPI_BR_MSP", "stealtime:::TOTAL"),
    *("io:::rchar", "io:::wchar", "rapl:::PACKAGE_ENERGY:PACKAGE0"),
)
_REPLAY_OPTIONS = (
    *("by", "interval", "region", "model", "against", "max_increase"),
    *("process", "start", "length", "thread", "image", "function"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = (
        "%(prog)s [options] FILE\n       %(prog)s [options] -- PROGRAM [ARGUMENT ...]\n"
        "       %(prog)s --list [WORD]"
    )
    parser.set_defaults(parser=parser)
    parser.add_argument("words", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    add = parser.add_argument
    repeated: dict[str, Any] = {"action": "append", "default": []}
    add("-e", "--events", **repeated, metavar="A,B", help="events, metrics and NAME=EXPRESSION")
    add("--list", action="store_true", help="list the events, or those that mention WORD")
    add = parser.add_argument_group("splitting a replay").add_argument
    add("--by", **repeated, metavar="A,B", help="any of process, thread, function and interval")
    add("--interval", type=count, metavar="N", help="the instructions in each interval")
    add(
        "--region",
        **repeated,
        metavar="NAME",
        help="a function with what it calls, or a marked region",
    )
    add("--top", type=count, default=20, metavar="N", help="functions to show (default: 20)")
    add = parser.add_argument_group("comparing").add_argument
    add("--against", metavar="BASELINE", help="a pinball, or an earlier report in JSON")
    add(
        "--max-increase",
        **repeated,
        metavar="[EVENT=]LIMIT",
        help="such as 2%%, PAPI_L1_DCM=5%% or replay:::SYSCALLS=+10; can be repeated",
    )
    parser.add_argument("--process", type=int, metavar="PID", help="only this one (default: all)")
    add_scope_options(parser, "part of a replay", "only this function, without what it calls")
    add_model_option(parser)
    add_debug_option(parser)
    add_report_options(parser)


def _file_and_command(arguments: argparse.Namespace) -> tuple[str | None, list[str]]:
    """argparse drops the -- that tells a program from a pinball, except from a remainder."""
    words = arguments.words
    if not words or words[0] == "--":
        return None, words[1:]
    arguments.parser.parse_args(words[1:], arguments)
    if arguments.words:
        raise UsageError("name one pinball, or put -- before a program, as in: counters -- ls -l")
    return words[0], []


def _require_some(values: Values) -> None:
    if all(value.value is None for value in values.values()):
        raise UsageError("\n".join(_text.footnotes([values])))


def _with_narrow_regions(counts: Counts) -> Counts:
    """The default events of a whole run are too many for the columns of a table."""
    regions = [
        dataclasses.replace(each, events={name: each.events[name] for name in _TABLE_EVENTS})
        for each in counts.regions
    ]
    return dataclasses.replace(counts, regions=regions)


def _report(arguments: argparse.Namespace, counts: Counts, more: dict[str, Any]) -> None:
    if arguments.json:
        report(arguments, _json.as_json(counts) | more, [])
    else:
        counts = counts if arguments.events else _with_narrow_regions(counts)
        report(arguments, None, _text.describe_counts(counts, arguments.top))
    for warning in counts.warnings:
        say(f"warning: {warning}")


def _list(arguments: argparse.Namespace, word: str) -> int:
    events = [e for e in list_events() if word.lower() in f"{e.name} {e.description}".lower()]
    if not events:
        raise UsageError(f"no event mentions {word}\n`pinball counters --list` shows all events")
    data = {
        each.name: {
            "value": None,
            **{key: getattr(each, key) for key in ("unit", "kind", "description")},
            "available": not (each.reason and each.live_reason),
            "reason": each.reason,
            "live_reason": each.live_reason,
        }
        for each in events
    }
    report(arguments, {"events": data}, list(_text.describe_events(events)))
    return 0


def _live(arguments: argparse.Namespace, command: list[str]) -> int:
    for option in (each for each in _REPLAY_OPTIONS if getattr(arguments, each) not in (None, [])):
        raise UsageError(
            f"--{option.replace('_', '-')} needs a pinball, not a live run\n"
            "make one with `pinball record`; with --sensors, it has measured events too"
        )
    selection = Selection(arguments.events or _LIVE_EVENTS)
    preview = selection.evaluate(blank_values(selection), is_preview=True)
    _require_some(preview)
    left_out = [name for name, each in preview.items() if each.value is None]
    events = arguments.events or [name for name in _LIVE_EVENTS if name not in left_out]
    stdout = None if arguments.output else sys.__stderr__
    counts = measure(command, events, env=original_environment(), stdout=stdout)
    _report(arguments, counts, {})
    if left_out and not arguments.events:
        say(f"unavailable here: {', '.join(left_out)}\n`pinball counters --list` says why")
    return counts.exit_status or 0


def _scope(arguments: argparse.Namespace) -> Scope:
    return narrowed(Scope(process=arguments.process), arguments)


def _prepare(
    arguments: argparse.Namespace, path: str, events: Sequence[str], by: list[str]
) -> "Counting":
    from replay.counters._counting import Counting, Request

    request = Request(
        events=events,
        by=by,
        interval=arguments.interval,
        regions=list(dict.fromkeys(arguments.region)),
        scope=_scope(arguments),
        processor=processor_of(arguments),
        debug_folders=arguments.debug_dir,
    )
    counting = Counting(path, request)
    check_start(arguments.start, counting.processes)
    _require_some(counting.preview())
    with Reader(path) as reader:
        tell_of_warmup(arguments, [reader.info()])
    return counting


def _run(counting: "Counting") -> Counts:
    with Progress("counting", " instructions") as progress:
        counting.run(progress.update if progress.is_wanted else None)
    return counting.result()


def _settings(arguments: argparse.Namespace) -> dict[str, Any]:
    return _json.settings_of(processor_of(arguments), _scope(arguments))


def _default(arguments: argparse.Namespace, path: str) -> Sequence[str]:
    if arguments.by or arguments.interval or arguments.region:
        return _TABLE_EVENTS
    with Reader(path) as reader:
        return *_REPLAY_EVENTS, *reader.info()["sensors"]


def _replayed(arguments: argparse.Namespace, path: str) -> int:
    counting = _prepare(
        arguments, path, arguments.events or _default(arguments, path), arguments.by
    )
    try:
        counts = _run(counting)
    except PinballError as error:
        if counting.has_result_despite(error):
            _report(arguments, counting.result(), {"complete": False, **_settings(arguments)})
            say("the figures cover only the part of the run that could be replayed")
        raise
    _report(arguments, counts, {"complete": True, **_settings(arguments)})
    return 0


def _is_json(path: str) -> bool:
    with contextlib.suppress(OSError), open(path, "rb") as file:
        return path.endswith(".json") or file.read(64).lstrip().startswith(b"{")
    return False


def _stored_baseline(arguments: argparse.Namespace, preview: Values) -> Counts:
    baseline, settings = _json.read_report(arguments.against)
    if not any(value.kind == "modelled" for value in preview.values()):
        settings.pop("model", None)
    for key in (key for key, then in settings.items() if then != _settings(arguments)[key]):
        raise UsageError(
            f"{arguments.against} was counted with another {key}\n"
            "give the same options, or write the baseline again"
        )
    for name in (each for each in preview if each not in baseline.events):
        raise UsageError(f"{arguments.against} lacks {name}\nwrite it again with -e {name}")
    return baseline


def _compared(arguments: argparse.Namespace, path: str) -> int:
    if set(split(arguments.by)) - {"function"} or arguments.interval:
        raise UsageError("a comparison can only be split by function")
    limits = _gate.parse_limits(arguments.max_increase)
    default = ["PAPI_TOT_INS"] * (None in limits) if limits else _TABLE_EVENTS
    events = arguments.events or default
    named = Selection(events).names if events else []
    events = [*events, *(name for name in limits if name and name not in named)]
    counting = _prepare(arguments, path, events, ["function"])
    if _is_json(arguments.against):
        baseline = _stored_baseline(arguments, counting.preview())
    else:
        baseline = _run(_prepare(arguments, arguments.against, events, ["function"]))
    counts = _run(counting)
    changes = _gate.compare(counts, baseline, limits, only_regions=bool(arguments.region))
    regressed = any(change.regressed for change in changes)
    comparison = [
        {**each._asdict(), "percent": each.percent}
        | {"functions": [growth._asdict() for growth in each.functions]}
        for each in changes
    ]
    shown = counts if arguments.by else dataclasses.replace(counts, rows=[])
    data = _json.as_json(shown) | {"complete": True, **_settings(arguments)}
    data |= {"regressed": regressed, "comparison": comparison}
    report(arguments, data, list(_text.describe_changes(changes)))
    for warning in counts.warnings:
        say(f"warning: {warning}")
    if baseline.exit_status not in (None, counts.exit_status):
        statuses = f"{counts.exit_status}, but with {baseline.exit_status} in the baseline"
        say(f"warning: the program exited with {statuses}")
    return int(regressed)


def parse_rest(arguments: argparse.Namespace) -> None:
    arguments.file, arguments.command = _file_and_command(arguments)


def run(arguments: argparse.Namespace) -> int:
    path, command = arguments.file, arguments.command
    if arguments.list:
        return _list(arguments, path or "")
    check_output(arguments.output, path, arguments.against)
    if command:
        return _live(arguments, command)
    if path is None:
        raise UsageError("there is nothing to count\nname a pinball, or a program after --")
    if not os.path.exists(path) and shutil.which(path):
        raise UsageError(f"there is no pinball {path}\nto run a program, put -- before it")
    if arguments.against:
        return _compared(arguments, path)
    if arguments.max_increase:
        raise UsageError("--max-increase needs a baseline\nname one with --against")
    return _replayed(arguments, path)
