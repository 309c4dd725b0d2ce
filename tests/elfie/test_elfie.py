import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from comparing import (
    Trace,
    assert_runs,
    assert_same_instructions,
    elfie_of,
    info_of,
    region_of,
)
from elftools.elf.elffile import ELFFile
from support import PINBALL, RECORDING, build, record, require, run

import replay
from replay.cli import main

HERE = Path(__file__).parent


def recorded(folder, *command, status=0, **options):
    record(*command, cwd=folder, status=status, **options)
    return folder / RECORDING


def entries(path, function):
    plugin, positions = replay.Plugin(), []
    plugin.at_entry(function, lambda call: positions.append(call.position))
    replay.run(path, [plugin])
    return positions


def check(region, folder, **options):
    """Runs the ELFie under the recorder, and checks its instructions and what it says it adds."""
    program, made = elfie_of(region, folder, **options)
    added = assert_same_instructions(region, recorded(folder, program), made)
    estimate = made.startup_cost + made.marker_cost + made.driver_cost
    assert estimate / 2 < added < estimate * 2
    return program, made


@pytest.fixture(scope="module")
def mixture(tmp_path_factory):
    """From the midst of a loop to the program's end. With no random addresses, it has its stack
    and vDSO just where a new process has its own."""
    folder = tmp_path_factory.mktemp("mixture")
    program = build(HERE / "mixture.c", folder)
    fixed = require("setarch"), "-R"
    result = run(*fixed, PINBALL, "record", "-o", RECORDING, "--", program, cwd=folder)
    assert result.returncode == 0
    start = entries(folder / RECORDING, "crunch")[0] + 9001
    length = info_of(folder / RECORDING)["instructions"] - start
    return region_of(folder / RECORDING, folder, start, length, warmup=5000)


@pytest.fixture(scope="module")
def cramped(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cramped")
    return recorded(folder, build(HERE / "cramped.S", folder), status=3)


@pytest.fixture(scope="module")
def refused(tmp_path_factory):
    return build(HERE / "refused.c", tmp_path_factory.mktemp("refused"), "-static")


def test_state_and_inputs_are_reproduced_without_touching_anything(mixture, tmp_path):
    program, made = check(mixture, tmp_path)
    assert made.syscalls > 10 and made.inputs == 2 and made.signals == 1 and made.warmup == 5000
    assert_runs(program, "env", "-i")
    assert_runs(program, "setarch", "-R")
    assert not (tmp_path / "made").exists()

    # The marks lie exactly around the region proper.
    trace = Trace(tmp_path / RECORDING)
    own = set(Trace(mixture).instructions)
    pcs = trace.addresses(lambda each: each.pc)
    is_own = np.array([each in own or each.pc in made.origins for each in trace.instructions])
    done = np.cumsum(is_own[trace.numbers])
    with program.open("rb") as file:
        table = ELFFile(file).get_section_by_name(".symtab")
        symbols = {each.name: each["st_value"] for each in table.iter_symbols()}
    marks = [done[pcs == symbols[f"elfie_{name}"]] for name in ("start", "warmup_end", "end")]
    assert np.concatenate(marks).tolist() == [0, 5000, done[-1]]
    assert symbols["crunch"] in pcs


def test_a_program_that_strays_fails_with_a_message(cramped, tmp_path):
    program, _ = elfie_of(region_of(cramped, tmp_path, 10, 1000), tmp_path)
    in_red_zone = bytes.fromhex("ed5eed5e00000000")
    program.write_bytes(program.read_bytes().replace(in_red_zone, bytes(8)))
    result = run(program, cwd=tmp_path)
    assert result.returncode == 125
    assert b"left the recorded path after position 0: its registers differ" in result.stderr


def test_gdb_knows_the_functions_of_the_region(mixture, tmp_path):
    program, _ = elfie_of(mixture, tmp_path)
    commands = "break elfie_start", "run", "break on_signal", "continue"
    words = [word for each in commands for word in ("-ex", each)]
    result = run(require("gdb"), "-nx", "-batch", *words, program, cwd=tmp_path)
    assert re.search(rb"Breakpoint 2, .* in on_signal", result.stdout)


def test_a_real_program(tmp_path):
    text = " ".join(str(number * number) for number in range(4000)).encode()
    whole = recorded(tmp_path, require("gzip"), "-1", stdin=text)
    total = info_of(whole)["instructions"]
    _, made = check(region_of(whole, tmp_path, total // 3, total // 2), tmp_path)
    assert made.syscalls and not made.traps
    assert made.marker_cost + made.driver_cost < made.length / 20


def test_a_tight_loop_is_not_slowed_by_its_counter(cramped, tmp_path):
    _, made = check(region_of(cramped, tmp_path, 0, 170_001), tmp_path)
    assert made.unrolled > 169_000 and made.marker_cost < 170_001 / 30


def test_a_region_can_end_at_any_instruction(cramped, tmp_path):
    """The ELFie checks the registers at its end."""
    for length in range(100, 112):
        assert_runs(elfie_of(region_of(cramped, tmp_path, 180_000, length), tmp_path)[0])


@pytest.mark.parametrize(
    ("marks", "instruction"), [("ssc", "646790"), ("sniper", "6687db"), ("gem5", None)]
)
def test_marks_for_simulators_do_no_harm(cramped, tmp_path, capsys, marks, instruction):
    program = tmp_path / "marked"
    assert main(["elfie", str(cramped), "-o", str(program), "--marks", marks, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["length"] == info_of(cramped)["instructions"]
    assert_runs(program)
    path = recorded(tmp_path, program)
    if instruction:
        runs = Trace(path).addresses(lambda each: each.bytes.hex() == instruction)
        assert len(runs) == 2
    else:
        plugin, signals = replay.Plugin(), []
        plugin.on_signal = lambda signal: signals.append(signal.read(signal.pc, 4).hex())
        replay.run(path, [plugin])
        assert signals == ["0f044000", "0f044100"]


def test_threads_end_well_on_every_run(tmp_path):
    program = build(HERE / "teamwork.c", tmp_path, "-fopenmp")
    whole = recorded(tmp_path, program, env={"GOMP_SPINCOUNT": "300"})
    start = entries(whole, "main")[0] + 200_000
    region = region_of(whole, tmp_path, start, info_of(whole)["instructions"] - start - 20_000)
    again = "sh", "-c", 'for _ in $(seq 25); do "$0" || exit; done'
    program, made = check(region, tmp_path)
    assert made.threads == 6 and made.switches > 60 and not made.parallel
    assert_runs(program, *again)
    program, made = elfie_of(region, tmp_path, is_parallel=True)
    assert made.parallel > made.length / 2
    assert_runs(program, *again)


@pytest.mark.parametrize(
    ("what", "status", "reason"),
    [
        ("exec", 0, "it calls execve"),
        ("trap", 5, "an instruction traps"),
        ("alias", 0, "it has the same writable memory at 0x"),
    ],
)
def test_a_refusal_names_a_window_that_works(
    refused, tmp_path, monkeypatch, capsys, what, status, reason
):
    monkeypatch.chdir(tmp_path)
    recorded(tmp_path, refused, what, status=status)
    assert main(["elfie", RECORDING, "-o", "elfie"]) == 125
    message = capsys.readouterr().err
    assert re.search(rf"at position [\d,]+ {reason}", message) and not Path("elfie").exists()
    windows = re.findall(r"pinball (slice .*)", message)
    assert windows
    for window in windows:
        assert main(shlex.split(window)) == 0
        assert_runs(elfie_of("part.pinball", tmp_path)[0])


def test_of_several_processes_one_must_be_cut_out(refused, tmp_path, capsys):
    whole = recorded(tmp_path, refused, "fork")
    assert main(["elfie", str(whole), "-o", str(tmp_path / "elfie")]) == 2
    assert "has 2 processes" in capsys.readouterr().err
    length = info_of(whole)["processes"][0]["instructions"]
    assert_runs(elfie_of(region_of(whole, tmp_path, 0, length), tmp_path)[0])


def test_bad_outputs(cramped, tmp_path, capsys):
    assert main(["elfie", str(cramped), "-o", str(cramped)]) == 2
    assert "would overwrite" in capsys.readouterr().err
    assert main(["elfie", str(cramped), "-o", str(tmp_path / "absent" / "elfie")]) == 125
    assert "cannot write" in capsys.readouterr().err


def test_an_older_file_behind_a_link_becomes_executable(cramped, tmp_path):
    (tmp_path / "older").touch(0o644)
    (tmp_path / "link").symlink_to("older")
    assert main(["elfie", str(cramped), "-o", str(tmp_path / "link")]) == 0
    assert (tmp_path / "older").stat().st_mode & 0o777 == 0o700
