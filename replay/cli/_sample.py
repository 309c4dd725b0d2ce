"""Tag one instruction in each randomised period, and say what it met.

A sample from a pinball names the very instruction, its data address and the
variable or heap block that lies there. Caches, TLBs, the branch predictor and
latencies are modelled. After --, a live run is sampled through perf_event.

examples:
  pinball sample run.pinball
  pinball sample run.pinball --by data --sort l1_misses
  pinball sample run.pinball --annotate parse
  pinball sample run.pinball --period 10k --json -o samples.json
  pinball sample -- ./program input.txt
"""

import argparse
import os
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, NamedTuple

from pinballs import PinballError, Reader
from replay._errors import UsageError
from replay._text import counted
from replay.cli._console import Progress, add_report_options, check_output, count, say
from replay.cli._model import add_model_option, processor_of
from replay.cli._scope import add_debug_option, add_scope_options, given_limits, tell_of_warmup

if TYPE_CHECKING:
    from replay._sampling._samples import Samples
    from replay._sampling._tally import Tally
    from replay._sampling._views import Row
    from replay.cli._trace_part import Part

_ORDERS = "samples", "latency", "l1_misses", "l2_misses", "l3_misses", "tlb_misses", "mispredicted"
_LONGEST_PERIOD = 10**12
_Sink = Callable[["Samples"], None] | None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE [options]\n       %(prog)s [options] -- PROGRAM [ARG ...]"
    add = parser.add_argument
    add("--period", type=count, metavar="N", help="the mean distance (default: to suit the run)")
    add("--seed", type=count, metavar="N", help="of the random distances (default: 0)")
    add("--fetch", action="store_true", help="tag instruction fetches instead")
    add_model_option(parser)
    add = parser.add_argument_group("views").add_argument
    add("--by", choices=("function", "line", "data"), help="the rows (default: function)")
    add(
        "--annotate",
        nargs="?",
        const="",
        metavar="FUNCTION",
        help="disassemble a function (default: the most sampled)",
    )
    add("--sort", choices=_ORDERS, default="samples", metavar="BY", help=", ".join(_ORDERS))
    add("--top", type=count, default=20, metavar="N", help="rows of text; 0 for all (default: 20)")
    parser.add_argument("--process", type=int, metavar="PID", help="only this one (default: all)")
    add_scope_options(parser, "the part of the run", "only the code of the functions of this name")
    add_debug_option(parser)
    add_report_options(parser)
    parser.add_argument("words", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    parser.set_defaults(parser=parser, file=None)


class _Result(NamedTuple):
    tally: "Tally"
    facts: dict[str, object]
    heading: list[str]
    exit_status: int = 0
    failure: PinballError | None = None


def _choose_subject(arguments: argparse.Namespace) -> list[str]:
    """Sets `file`, or returns a command. Only argparse's REMAINDER tells the two apart."""
    if arguments.words[:1] not in ([], ["--"]):
        arguments.file, *rest = arguments.words
        arguments.parser.parse_args(rest, arguments)
        if arguments.words:
            raise UsageError(
                f"cannot sample {arguments.file} and {' '.join(arguments.words)}\n"
                "give one pinball, or a program after --"
            )
    elif not arguments.words and os.path.isfile(arguments.annotate or ""):
        arguments.file, arguments.annotate = arguments.annotate, ""
    command: list[str] = arguments.words[1:]
    if arguments.file is None and not command:
        raise UsageError("there is nothing to sample\ngive a pinball, or a program after --")
    return command


def _check(arguments: argparse.Namespace, is_live: bool) -> None:
    check_output(arguments.output, arguments.file)
    if arguments.period is not None and not 1 <= arguments.period <= _LONGEST_PERIOD:
        raise UsageError(f"--period must be from 1 to {_LONGEST_PERIOD:,}")
    if (arguments.seed or 0) >= 2**64:
        raise UsageError("--seed must fit in 64 bits")
    if arguments.fetch and (arguments.by == "data" or arguments.sort == "mispredicted"):
        raise UsageError("a fetch has neither data nor a branch\nleave out --fetch")
    given = [name for name in ("process", "seed") if getattr(arguments, name) is not None]
    for name in (*given, *given_limits(arguments), *["model"] * bool(arguments.model)) * is_live:
        raise UsageError(
            f"--{name} does not apply to a live run\nrecord the program, and sample the pinball"
        )


def _period(arguments: argparse.Namespace, part: "Part") -> int:
    from replay._sampling._sampler import suitable_period

    scope, total = part.scope, 0
    for process in part.processes:
        threads = (each for each in process["threads"] if scope.thread in (None, each["tid"]))
        window = max(process["instructions"] - scope.start, 0)
        most = window if scope.length is None else min(window, scope.length)
        total += min(sum(thread["instructions"] for thread in threads), most)
    return int(arguments.period or suitable_period(total, of_fetches=arguments.fetch))


def _from_replay(arguments: argparse.Namespace, sink: _Sink) -> _Result:
    from replay._engine import Engine
    from replay._sampling._sampler import Sampling
    from replay.cli._trace_part import choose_part

    with Reader(arguments.file) as reader:
        info = reader.info()
    part = choose_part(arguments, info, one_thread=False)
    tell_of_warmup(arguments, [info])
    period, seed, processor = _period(arguments, part), arguments.seed or 0, processor_of(arguments)
    sampling = Sampling(
        period=period,
        seed=seed,
        processor=processor,
        scope=part.scope,
        of_fetches=arguments.fetch,
        with_data=arguments.json or arguments.by == "data",
        each=sink,
    )
    failure = None
    try:
        with (
            Progress("sampling", " instructions") as progress,
            Engine(
                arguments.file,
                [*sampling.plugins, *part.plugins()],
                process=part.scope.process,
                shows_all=True,  # a child's heap was laid out by its parent
                progress=progress.update if progress.is_wanted else None,
                debug_folders=arguments.debug_dir,
            ) as engine,
        ):
            engine.run()
    except PinballError as error:
        if isinstance(error, UsageError) or not sampling.tally.total()["samples"]:
            raise
        failure = error
    unit = "fetches" if arguments.fetch else "instructions"
    facts = {
        **{"source": "replay", "event": unit, "period": period, "period_unit": unit},
        **{"seed": seed, "precise": True, "kind": "modelled", "complete": failure is None},
        "model": asdict(processor),
    }
    taken = counted(sampling.tally.total()["samples"] or 0, "sample")
    chosen = "" if arguments.period else "period chosen for this run, "
    exact = "addresses" if arguments.fetch else "instructions, addresses and branches taken"
    modelled = "misses and cycles" if arguments.fetch else "misses, mispredictions and cycles"
    heading = [
        f"{taken}, one in {period:,} {unit} ({chosen}seed {seed})",
        f"Exact: {exact}. Modelled: {modelled}.",
    ]
    return _Result(sampling.tally, facts, heading, failure=failure)


def _from_live_run(arguments: argparse.Namespace, command: list[str], sink: _Sink) -> _Result:
    from replay._sampling._live import sample_command
    from replay._sampling._tally import Tally
    from replay._sampling._variables import owners_in_images

    tally = Tally()

    def take(samples: "Samples") -> None:
        if not arguments.fetch:
            samples = replace(samples, owners=owners_in_images(samples))
        tally.add(samples)
        if sink:
            sink(samples)

    live = sample_command(
        command,
        take,
        period=arguments.period,
        of_fetches=arguments.fetch,
        debug_folders=arguments.debug_dir,
        stdout=None if arguments.output else 2,  # standard output is the report's
    )
    for note in f"sampled {live.event}: {live.description}", *live.notes:
        say(note)
    facts = {
        **{"source": "live", "event": live.event},
        **{"period": live.period, "period_unit": live.period_unit},
        **{"precise": live.is_precise, "kind": "measured", "lost": live.lost},
        **{"outside": live.outside, "seconds": live.seconds, "exit_status": live.exit_status},
    }
    taken = counted(tally.total()["samples"] or 0, "sample")
    blame = "the very instruction" if live.is_precise else "an instruction a little after the cause"
    heading = [
        f"{taken} of {live.event}, one in {live.period:,} {live.period_unit}",
        f"Measured. A sample names {blame}.",
    ]
    return _Result(tally, facts, heading, live.exit_status)


def _rows(arguments: argparse.Namespace, tally: "Tally", view: str) -> "list[Row]":
    from replay._sampling import _views

    find = {"function": _views.by_function, "line": _views.by_line, "data": _views.by_data}[view]
    return sorted(find(tally), key=lambda row: -(row[arguments.sort] or 0))


def _annotation(arguments: argparse.Namespace, tally: "Tally") -> "Row | None":
    from replay._sampling._annotation import annotate

    if arguments.annotate is None or not (rows := _rows(arguments, tally, "function")):
        return None
    return annotate(tally, arguments.annotate or rows[0]["function"])


def _text(arguments: argparse.Namespace, result: _Result) -> Iterator[str]:
    from replay._sampling import _words

    tally, total = result.tally, result.tally.total()
    yield result.heading[0]
    if not total["samples"]:
        return
    yield f"{result.heading[1]} ± is the sampling error, at 95%."
    yield from _words.summary(total, of_fetches=arguments.fetch)
    function = _annotation(arguments, tally)
    if view := arguments.by or (None if function else "function"):
        yield ""
        if rows := _rows(arguments, tally, view):
            yield from _words.table(view, rows, total, arguments.top, arguments.sort)
        else:
            yield "No sample has a data address." + " Those of a pinball do." * (not arguments.file)
    if function:
        yield ""
        yield from _words.listing(function, total)


def _views_as_data(arguments: argparse.Namespace, tally: "Tally") -> dict[str, object]:
    names = {"functions": "function", "lines": "line", "data": "data"}
    return {
        "total": tally.total(),
        **{key: _rows(arguments, tally, view) for key, view in names.items()},
    }


def parse_rest(arguments: argparse.Namespace) -> None:
    arguments.command = _choose_subject(arguments)


def run(arguments: argparse.Namespace) -> int:
    from replay._sampling._json import JsonReport
    from replay.tracers._output import Output

    command = arguments.command
    _check(arguments, bool(command))
    with Output(arguments.output) as output:
        stream = JsonReport(output.write, of_fetches=arguments.fetch)
        sink = stream.add if arguments.json else None
        result = (
            _from_live_run(arguments, command, sink) if command else _from_replay(arguments, sink)
        )
        if arguments.json:
            rest = result.facts | _views_as_data(arguments, result.tally)
            try:
                rest["annotation"] = _annotation(arguments, result.tally)
            finally:  # a misspelt name should not spoil the samples that have been written
                stream.finish(rest)
                output.finish()
        else:
            output.write("".join(f"{line}\n" for line in _text(arguments, result)).encode())
            output.finish()
    if result.failure:
        say("the report covers only the part of the run that could be replayed")
        raise result.failure
    total = result.tally.total()
    if not total["samples"]:
        say("nothing was sampled\ntry a smaller --period")
    elif total[arguments.sort] is None:
        say(f"this event does not tell {arguments.sort}, so the rows are sorted by samples")
    return result.exit_status
