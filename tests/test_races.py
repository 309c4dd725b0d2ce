"""`pinball races`, on the programs in races/, whose names say whether they race."""

import json
import subprocess
from pathlib import Path

import pytest
from support import RECORDING, build, describe, info, pinball, record, require, run

from replay import UsageError
from replay.debug._races import read_suppressions

CASES = Path(__file__).parent / "races"
SANITIZABLE = {"c": ["locks.c", "memory.c", "atomics.c", "kernel.c"], "c++": ["library.cpp"]}
UNSANITIZABLE = {"c": ["c11.c", "large.c", "openmp.c"], "c++": ["exceptions.cpp"]}
SANITIZER_STATUS = 66


def build_cases(folder, names, *flags):
    sources = [CASES / name for name in names]
    if sources[0].suffix == ".c":
        return build(CASES / "driver.c", folder, *sources, "-fopenmp", *flags)
    compiler = [require("g++"), "-std=c++20", "-g", "-c", *sources, *flags]
    subprocess.run(compiler, cwd=folder, check=True)
    return build(CASES / "driver.c", folder, *folder.glob("*.o"), "-lstdc++", *flags)


def outcomes(result):
    """The process id and exit status of each case."""
    rows = map(str.split, result.stdout.decode().splitlines())
    return {name: (int(pid), int(status)) for name, pid, status in rows}


def races_by_case(program, *names):
    folder = program.parent
    cases = outcomes(record(program, *names, cwd=folder))
    assert {status for _, status in cases.values()} == {0}
    races = json.loads(pinball("races", RECORDING, "--json", cwd=folder, status=1).stdout)["races"]
    return {name: [r for r in races if r["pid"] == pid] for name, (pid, _) in cases.items()}


def assert_verdicts_fit_names(races):
    assert {name for name in races if races[name]} == {n for n in races if n.startswith("racy_")}


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    """The races of each case, for a language and a level of optimisation."""
    known = {}

    def find(language, level):
        if (language, level) not in known:
            names = SANITIZABLE[language] + UNSANITIZABLE[language]
            program = build_cases(tmp_path_factory.mktemp("cases"), names, level)
            known[language, level] = races_by_case(program)
        return known[language, level]

    return find


@pytest.fixture(scope="module")
def counter(tmp_path_factory):
    """A folder with a recording of one race, in a program that a shell has become."""
    folder = tmp_path_factory.mktemp("counter")
    program = build_cases(folder, ["locks.c"])
    record("sh", "-c", f"exec {program} racy_counter", cwd=folder)
    return folder


BUILDS = pytest.mark.parametrize(
    "language, level", [(x, y) for x in ("c", "c++") for y in ("-O0", "-O2")]
)


@BUILDS
def test_verdicts(found, language, level):
    races = found(language, level)
    assert len(races) >= 10
    assert_verdicts_fit_names(races)


@BUILDS
def test_verdicts_are_those_of_thread_sanitizer(found, language, level, tmp_path):
    program = build_cases(tmp_path, SANITIZABLE[language], level, "-fsanitize=thread")
    # Its fixed layout does not fit the wider randomisation of new kernels.
    options = {"cwd": tmp_path, "env": {"TSAN_OPTIONS": "atexit_sleep_ms=0 symbolize=0"}}
    for prefix in [], [require("setarch"), "-R"]:
        result = run(*prefix, program, **options)
        if result.returncode == 0:
            break
    else:
        pytest.skip(f"ThreadSanitizer cannot run here: {describe(result)}")
    theirs = {name: status for name, (_, status) in outcomes(result).items()}
    # It can miss two accesses that happen at the same moment.
    for _ in range(10):
        if missed := [name for name in theirs if name.startswith("racy_") and not theirs[name]]:
            again = outcomes(run(*prefix, program, *missed, **options))
            theirs |= {name: status for name, (_, status) in again.items()}
    assert len(theirs) >= 10
    assert theirs == {
        name: SANITIZER_STATUS * bool(found(language, level)[name]) for name in theirs
    }


def test_static_program(tmp_path):
    program = build_cases(tmp_path, ["locks.c", "memory.c"], "-static")
    names = "mutex", "reused_memory", "reused_stacks", "string_functions_overread"
    assert_verdicts_fit_names(
        races_by_case(program, *names, "racy_strings", "racy_despite_libc_locks")
    )


def test_global_is_named_with_its_offset(found):
    (race,) = found("c", "-O2")["racy_overlap"]
    variable = race["variable"]
    assert (race["name"], variable["offset"], variable["size"]) == ("record", 11, 16)
    assert {(a["kind"], a["size"]) for a in race["accesses"]} == {("write", 4), ("read", 1)}


def test_heap_block_has_its_allocation(found):
    (race,) = found("c", "-O0")["racy_free"]
    variable = race["variable"]
    assert (variable["kind"], variable["offset"], variable["size"]) == ("heap", 12, 40)
    assert [frame["function"] for frame in variable["allocation"]] == [
        "malloc",
        "racy_free",
        "main",
    ]
    assert {access["kind"] for access in race["accesses"]} == {"write", "free"}


def test_block_from_posix_memalign(found):
    (race,) = found("c", "-O2")["racy_heap"]
    assert (race["variable"]["kind"], race["variable"]["size"]) == ("heap", 72)


def test_stack_has_its_owner(found):
    (race,) = found("c", "-O0")["racy_stack"]
    assert (race["variable"]["kind"], race["variable"]["tid"]) == ("stack", race["pid"])


def test_memset_is_the_callers_access(found):
    (race,) = found("c", "-O0")["racy_memset"]
    access = max(race["accesses"], key=lambda access: access["size"])
    assert access["size"] == 5 << 20
    assert [frame["function"] for frame in access["stack"][:2]] == ["memset", "fill_block"]


def test_duplicates_are_merged(found):
    (race,) = found("c", "-O2")["racy_large_array"]
    assert (race["name"], race["count"]) == ("large", (1 << 20) // 8)


def test_report_leads_to_the_accesses(counter):
    lines = (CASES / "locks.c").read_text().splitlines()
    line = next(n for n, text in enumerate(lines, 1) if "the line of racy_counter" in text)
    text = pinball("races", RECORDING, cwd=counter, status=1).stdout.decode()
    assert text.startswith("Race on counter, a global of 4 bytes")
    assert text.count(f"#0 increment at locks.c:{line} (inlined)\n    #1 count at locks.c:") == 2
    assert text.endswith("\n1 data race\n")

    pinball("races", RECORDING, "--json", "-o", "races.json", cwd=counter, status=1)
    (race,) = json.loads((counter / "races.json").read_text())["races"]
    for access in race["accesses"]:
        window = "--process", race["pid"], "--start", access["position"], "--length", 1
        trace = pinball(
            "trace", RECORDING, "--what", "instructions", "--json", *window, cwd=counter
        )
        row = json.loads(trace.stdout)
        assert (row["tid"], row["pc"]) == (access["tid"], access["stack"][0]["pc"])


@pytest.mark.parametrize(
    "line, status", [("race:^counter$", 0), ("race:lo*.c", 0), ("race_top:^start$", 1)]
)
def test_suppressions(counter, line, status):
    (counter / "known.supp").write_text(f"\ufeff# known\r\n\r\ndeadlock:count\r\n {line} # why\r\n")
    result = pinball("races", RECORDING, "--suppressions", "known.supp", cwd=counter, status=status)
    assert (b"1 suppressed" in result.stdout) == (status == 0)


@pytest.mark.parametrize(
    "pattern, text, matches",
    [
        ("pars", "reparse", True),
        ("^pars", "reparse", False),
        ("^re*se$", "reparse", True),
        ("^reparse$", "reparses", False),
        ("a*b$", "abab", True),
        ("a.c", "abc", False),
        ("{lambda()#1}", "main::{lambda()#1}::operator()", True),
    ],
)
def test_patterns(tmp_path, pattern, text, matches):
    (tmp_path / "known").write_text(f"race:{pattern}", encoding="utf-16")
    (suppression,) = read_suppressions(tmp_path / "known")
    assert suppression.matches([text]) == matches


@pytest.mark.parametrize("line", ["counter", "race:", "rcae:counter"])
def test_bad_suppression_is_named(tmp_path, line):
    (tmp_path / "known").write_text(f"race:fine\n{line}\n")
    with pytest.raises(UsageError, match=f"line 2: '{line}'"):
        read_suppressions(tmp_path / "known")


def test_process_with_one_thread(counter):
    first = info(cwd=counter)["processes"][0]["pid"]
    result = pinball("races", RECORDING, "--process", first, "--json", cwd=counter)
    assert json.loads(result.stdout) == {"races": [], "suppressed": 0, "processes": []}


@pytest.mark.parametrize(
    "words, complaint",
    [
        (["--process", "0"], b"no process 0"),
        (["--suppressions", "missing"], b"cannot read the suppressions in missing"),
        (["-o", RECORDING], b"would overwrite"),
    ],
)
def test_usage_errors(counter, words, complaint):
    assert complaint in pinball("races", RECORDING, *words, cwd=counter, status=2).stderr
