"""What `pinball sample` tags, and how it shows it."""

import json
import math
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from support import pinball

import replay
from replay._images import Symbols
from replay._sampling._sampler import suitable_period
from replay._sampling._samples import Samples
from replay._sampling._sources import source_line
from replay._sampling._tally import Tally
from replay._sampling._views import by_function
from replay._sampling._words import table
from replay.cli import main

SOURCE = str(Path(__file__).parent / "loops.c")
PERIOD = 100  # which the five instructions of `stride` divide
ROUNDS = 50_000


@pytest.fixture(scope="module")
def recording(studio):
    return studio.record(SOURCE)


@pytest.fixture(scope="module")
def report(recording, sample):
    return sample(recording.path, "--period", PERIOD, "--json")


def samples_in(report, function):
    return [each for each in report["samples"] if each["function"] == function]


class Truth(replay.Plugin):
    """Every instruction and access of the run."""

    def __init__(self):
        self.pcs, self.accesses = [], {}

    def on_instructions(self, batch):
        self.pcs += batch.pc.tolist()

    def on_memory(self, batch):
        for position, address in zip(batch.position.tolist(), batch.address.tolist(), strict=True):
            self.accesses.setdefault(position, []).append(address)


@pytest.fixture(scope="module")
def truth(recording):
    recording.run(plugin := Truth())
    return plugin


def test_there_is_no_skid(report, truth):
    for each in report["samples"]:
        assert each["pc"] == truth.pcs[each["position"]]
        assert each["address"] in truth.accesses.get(each["position"], [None])


def test_misses_fall_on_the_load_alone(report):
    loop = [each for each in samples_in(report, "stride") if each["mnemonic"] != "ret"]
    loads = [each for each in loop if each["mnemonic"] == "mov"]
    assert len(loads) > 400
    assert {(each["is_load"], each["cache_level"], each["data_symbol"]) for each in loads} == {
        (True, "memory", "far")
    }
    assert {each["data_offset"] % 64 for each in loads} == {0}
    assert [each for each in loop if each["l1_miss"]] == loads
    assert min(each["latency"] for each in loads) > 200


def test_mispredictions_fall_on_the_random_branch(report):
    wrong = [each for each in samples_in(report, "guess") if each["mispredicted"]]
    (pc, hits), *_ = Counter(each["pc"] for each in wrong).most_common()
    branch = [each for each in report["samples"] if each["pc"] == pc]
    assert hits > 0.95 * len(wrong) and 0.4 < hits / len(branch) < 0.6
    assert {(each["kind"], each["taken"]) for each in branch} == {
        ("conditional", True),
        ("conditional", False),
    }


def test_the_distribution_matches_the_exact_profile(report, truth):
    sampled = Counter(each["pc"] for each in report["samples"])
    hot = {pc: runs / PERIOD for pc, runs in Counter(truth.pcs).items() if runs >= 20 * PERIOD}
    assert {each["pc"] for each in samples_in(report, "stride") if each["mnemonic"] != "ret"} <= {
        *hot
    }
    for pc, expected in hot.items():
        assert abs(sampled[pc] - expected) < 4.5 * math.sqrt(expected)
    row = next(row for row in report["functions"] if row["function"] == "stride")
    assert abs(row["share"] - 5 * ROUNDS / len(truth.pcs)) < row["error"] < 0.02


def test_the_seed_alone_decides(recording, report, sample):
    def tagged(*words):
        found = sample(recording.path, "--period", PERIOD, "--image", "loops", "--json", *words)
        return found["samples"]

    own = [each for each in report["samples"] if (each["image"] or "").endswith("/loops")]
    assert tagged() == own
    assert tagged("--seed", 7) != own


def test_the_model_can_be_changed(recording, sample):
    words = "--function", "stride", "--period", PERIOD, "--model", "l3_miss_cycles=5000", "--json"
    found = sample(recording.path, *words)
    assert [row["function"] for row in found["functions"]] == ["stride"]
    # Not every miss goes to memory: the return finds the stack in a nearer cache.
    slow = [each["latency"] > 5000 for each in found["samples"]]
    assert any(slow) and slow == [each["cache_level"] in (4, "memory") for each in found["samples"]]


def test_fetches_are_sampled_apart(recording, sample):
    found = sample(recording.path, "--fetch", "--period", 1, "--function", "main", "--json")
    assert found["period_unit"] == "fetches" and found["total"]["loads"] is None
    assert all(each["address"] % 64 == 0 for each in found["samples"])
    assert all(-64 < each["address"] - each["pc"] < 15 for each in found["samples"])
    assert 0 < found["total"]["l1_misses"] < found["total"]["samples"]


def test_the_default_report_says_how_it_was_made(recording, sample):
    text = sample(recording.path, "--top", 2)
    period = suitable_period(recording.info["instructions"])
    assert f"one in {period} instructions (period chosen" in text
    assert "Exact: " in text and "Modelled: " in text and "sampling error" in text
    assert re.search(r"guess \(loops\)\n.* stride \(loops\)\nand \d+ more rows", text)


@pytest.mark.parametrize(
    ("view", "label"), [("line", r"loops\.c:\d+  __asm__ volatile"), ("data", r"far \(loops\)")]
)
def test_views_put_the_culprit_first(recording, sample, view, label):
    text = sample(recording.path, "--by", view, "--sort", "l1_misses", "--image", "loops")
    assert re.search(label, text.split("\n\n")[1].splitlines()[1])


def test_annotation_shows_the_whole_function_with_its_source(recording, sample):
    text = sample(recording.path, "--annotate", "stride", "--period", 1000)
    assert re.search(r"__asm__ volatile.*\n +(\d+) .* \1 +\1 .* mov al, byte ptr \[rdi\]\n", text)
    assert re.search(r"\n +[0-9a-f]+  ret\n", text)


def test_generated_code_is_annotated(recording, report, sample):
    start = samples_in(report, "(generated code)")[0]["position"]
    found = sample(
        recording.path,
        "--annotate",
        "(generated code)",
        "--start",
        start,
        "--length",
        500,
        "--json",
    )
    assert [row["instruction"][:3] for row in found["annotation"]["instructions"]] == ["dec", "jne"]


def test_stripped_code_is_grouped_and_annotated(studio, sample):
    path = studio.record(SOURCE, cflags=("-s",)).path
    found = sample(path, "--annotate", "--sort", "l1_misses", "--image", "loops", "--json")
    assert re.fullmatch(r"loops\+0x\w+", found["annotation"]["function"])
    mnemonics = [row["instruction"].split()[0] for row in found["annotation"]["instructions"]]
    assert mnemonics[-6:] == ["mov", "add", "nop", "dec", "jne", "ret"]


def test_a_cut_off_pinball_gives_what_it_has(studio, sample, tmp_path, capsys):
    whole = studio.record(SOURCE).path.read_bytes()
    (cut := tmp_path / "cut.pinball").write_bytes(whole[:-10])
    found = sample(cut, "--period", 1000, "--image", "loops", "--json", status=125)
    assert found["samples"] and not found["complete"]
    assert "only the part" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("", "nothing to sample"),
        ("{} --period 0", "--period must be"),
        ("{} -o {}", "would overwrite"),
        ("{} --fetch --by data", "leave out --fetch"),
        ("{} -- true", "give one pinball"),
        ("{} --annotate strid --period 1000", "did you mean stride?"),
        ("--seed 1 -- true", "--seed does not apply"),
    ],
)
def test_wrong_uses_are_explained(recording, capsys, words, complaint):
    assert main(["sample", *(word.format(recording.path) for word in words.split())]) == 2
    assert complaint in capsys.readouterr().err


def test_a_live_run_says_which_event_it_used(tmp_path):
    command = "sh", "-c", "i=0; while [ $i -lt 30000 ]; do i=$((i+1)); done; echo done; exit 3"
    result = pinball("sample", "--json", "--", *command, cwd=tmp_path, status=None)
    if result.returncode == 125 and b"perf_event" in result.stderr:
        pytest.skip("this machine refuses perf_event")
    found = json.loads(result.stdout)
    assert (result.returncode, found["exit_status"], found["kind"]) == (3, 3, "measured")
    assert b"done" in result.stderr and found["event"].encode() in result.stderr
    assert len(found["samples"]) == sum(row["samples"] for row in found["functions"]) > 0
    assert {each["position"] for each in found["samples"]} == {None}


def test_what_a_source_cannot_tell_is_not_shown_as_zero():
    tally = Tally()
    tally.add(Samples(pid=1, tid=1, symbols=Symbols(()), pc=np.array([1, 1, 2], np.uint64)))
    (row,) = by_function(tally)
    assert (row["samples"], row["l1_misses"], row["latency"]) == (3, None, None)
    heading, line = table("function", [row | {"function": "\x1b[2J"}], tally.total(), 0, "samples")
    assert heading.split() == ["share", "±", "samples", "function"]
    assert line.endswith(r"\x1b[2J")


def test_only_plain_files_are_read_as_source(tmp_path):
    (path := tmp_path / "a.c").write_text("one\f\n  two\n")
    assert source_line(str(path), 2) == "two"
    assert source_line(str(path), 9) is None
    assert source_line(str(tmp_path), 1) is None
