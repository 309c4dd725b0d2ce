"""Derived metrics, and the event sets of live processes."""

import json
import os
import subprocess
import sys

import pytest

from replay import UsageError, counters
from replay.cli import main
from replay.counters import Value
from replay.counters._metrics import Selection
from replay.counters._values import Totals

VALUES = {
    "PAPI_TOT_INS": Value(600, "instructions", "exact"),
    "PAPI_LD_INS": Value(150, "instructions", "exact"),
    "PAPI_TOT_CYC": Value(1200, "cycles", "modelled"),
    "perf::task-clock": Value(300, "ns", "measured"),
    "perf::cpu/event=1,umask=2/": Value(3, "events", "measured"),
    "io:::rchar": Value(None, "bytes", "measured", "it is hidden"),
}


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("IPC", Value(0.5, "per cycle", "modelled")),
        ("X=PAPI_TOT_INS-PAPI_LD_INS", Value(450, "instructions", "exact")),
        ("X = -(perf::task-clock - 100) * 1e1 / PAPI_TOT_INS", Value(-2000 / 600, "", "measured")),
        ("Y=2*IPC,X=Y*perf::task-clock", Value(300, "", "modelled")),
        ("X={perf::cpu/event=1,umask=2/}*2", Value(6, "", "measured")),
        ("X=1/(PAPI_LD_INS-150)", Value(None, "", "exact", "it divides by zero")),
        ("X=PAPI_LD_INS*1e308", Value(None, "", "exact", "it is too large")),
        ("X=0*io:::rchar", Value(None, "", "measured", "it needs io:::rchar: it is hidden")),
    ],
)
def test_metrics(names, expected):
    assert list(Selection(names).evaluate(VALUES).values())[-1] == expected


@pytest.mark.parametrize(
    "names",
    [
        *("", "X=", "X=1", "X=A+", "X=A**9", "X=A(1)", "X=A.real", "X='A'", "X=A if B else C"),
        *("X=A#B", "X=X", "X=Y,Y=A", "IPC=A", "X=A,X=B", "X=" + "-" * 5000 + "A"),
    ],
    ids=lambda names: names[:20],
)
def test_bad_metrics_are_refused(names):
    with pytest.raises(UsageError):
        Selection(names)


def test_levels_are_averaged_and_gaps_in_counts_are_scaled():
    totals = Totals()
    heat = {"unit": "C", "kind": "measured"}
    totals.add(
        {"heat": Value(40, minimum=30, maximum=45, **heat), "n": Value(90, "", "measured")}, 3
    )
    missed = Value(None, "", "measured", "no counter", coverage=0.0)
    totals.add({"heat": Value(60, minimum=45, maximum=70, **heat), "n": missed}, 1)
    assert totals.values() == {
        "heat": Value(45, minimum=30, maximum=70, **heat),
        "n": Value(120, "", "measured", coverage=0.75),
    }


def test_an_event_set_measures_this_process():
    def written(values):
        return values["io:::wchar"].value

    events = counters.EventSet("io:::wchar,KB=io:::wchar/1000,PAPI_FP_STAL")
    with pytest.raises(UsageError, match="never started"):
        events.read()
    with open(os.devnull, "wb", buffering=0) as sink:
        with events:
            sink.write(bytes(100))
            assert written(events.read()) == written(events.accumulate()) == 100
            sink.write(bytes(5))
            events.reset()
            for _ in range(2):
                with events.region("outer"), events.region("outer"):
                    sink.write(bytes(1000))
            assert events.accumulate()["KB"] == Value(2.1, "", "measured")
            sink.write(bytes(7))
            with pytest.raises(UsageError, match="running already"):
                events.start()
            with pytest.raises(UsageError, match="without having begun"):
                events.end("outer")
        sink.write(bytes(9))
    assert written(events.read()) == 7
    assert events.read()["PAPI_FP_STAL"].value is None
    assert [(r.name, r.calls, written(r.events)) for r in events.regions()] == [("outer", 4, 2000)]


def test_a_live_run_exits_as_its_program_and_keeps_its_output_apart(capfd, monkeypatch):
    monkeypatch.setattr(sys, "__stderr__", sys.stderr)
    words = ["-e", "io:::wchar,PAPI_FP_OPS", "--json", "--", "sh", "-c", "echo words; exit 3"]
    assert main(["counters", *words]) == 3
    output, errors = capfd.readouterr()
    events = json.loads(output)["events"]
    assert events["io:::wchar"] == {"value": 6, "unit": "bytes", "kind": "measured"}
    assert events["PAPI_FP_OPS"]["value"] is None and "record" in events["PAPI_FP_OPS"]["reason"]
    assert errors == "words\n"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-e", "PAPI_TOT_INZ"], "did you mean PAPI_TOT_INS?"),
        (["-e", "l1_mpki"], "did you mean L1_MPKI?"),
        (["-e", "model:::PAGE_WALKS"], "pinball record"),
        (["--by", "function"], "needs a pinball"),
    ],
)
def test_a_refused_live_run_does_not_start(options, message, tmp_path, capsys):
    assert main(["counters", *options, "--", "touch", str(tmp_path / "ran")]) == 2
    assert message in capsys.readouterr().err and not (tmp_path / "ran").exists()


def test_the_list_gives_a_reason_for_all_that_is_unavailable(capsys):
    assert main(["counters", "--list", "--json"]) == 0
    events = json.loads(capsys.readouterr().out)["events"]
    assert all(each["available"] or each["reason"] for each in events.values())
    kinds = [events[name]["kind"] for name in ("PAPI_FP_OPS", "IPC", "io:::rchar")]
    assert kinds == ["exact", "modelled", "measured"] and not events["PAPI_CA_SNP"]["available"]
    assert main(["counters", "--list", "snoop"]) == 0
    assert "coherence" in capsys.readouterr().out


def test_live_runs_need_no_numpy():
    code = "from replay.counters import EventSet; import sys; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_command_can_be_silenced_and_its_environment_must_be_text(capfd):
    counts = counters.measure(["echo", "hi"], "stealtime:::ELAPSED", stdout=subprocess.DEVNULL)
    assert counts.exit_status == 0 and not capfd.readouterr().out
    with pytest.raises(TypeError):
        counters.measure(["true"], "stealtime:::ELAPSED", env={"THREADS": 4})
