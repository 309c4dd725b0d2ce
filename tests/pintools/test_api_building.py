"""The description is the source of all that is generated, and tools build as they should."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from pintools.scripting import QUICK
from support import require

from pinballs import PinballError
from pintools_compat import _answers, _generate, pin
from pintools_compat._api import CALLS
from pintools_compat._api.constants import FURTHER_ARGUMENTS
from pintools_compat._python import _callbacks
from replay.cli import main

TOOLS = Path(__file__).parent / "api"
HEADERS = Path(pin.__file__).parent / "include"


def test_generated_files_are_up_to_date():
    stale = [path for path, content in _generate.files().items() if path.read_text() != content]
    assert not stale, "run .venv/bin/python -m pintools_compat._generate"


def test_python_has_just_the_described_calls():
    described = {name for name, call in CALLS.items() if call.in_python is not None}
    functions = {name for name, value in vars(pin).items() if type(value) is type(lambda: 0)}
    assert {name for name in functions if not name.startswith("_")} == {
        *described,
        "PIN_FAST_ANALYSIS_CALL",
    }


def test_python_has_the_types_that_tools_are_annotated_with():
    assert pin.VOID is None and pin.CHAR is str and pin.TLS_KEY is pin.BUFFER_ID is int
    assert pin.PIN_FAST_ANALYSIS_CALL(print) is print


def test_python_numbers_callbacks_as_the_library_does():
    header = (HEADERS / "pinball" / "library.h").read_text()
    assert tuple(re.findall(r"PINBALL_ON_(\w+)", header)) == _callbacks._KINDS
    assert list(FURTHER_ARGUMENTS).index("END") == pin.IARG_END


def test_python_tool_that_is_run_by_itself_says_how_to_run_it():
    with pytest.raises(PinballError, match="pinball pintool run"):
        pin.PIN_StartProgram()


def test_vector_registers_are_put_together():
    legacy = bytes(176) + b"x" * 16
    components = {0: legacy, 2: bytes(16) + b"y" * 16, 5: bytes(8) + b"k" * 8, 7: b"z" * 64}
    assert _answers.vector_register(pin.REG_ZMM1, components) == b"x" * 16 + b"y" * 16 + bytes(32)
    assert _answers.vector_register(pin.REG_YMM16, components) == b"z" * 32
    assert _answers.vector_register(pin.REG_K1, components) == b"k" * 8
    assert _answers.vector_register(pin.REG_MXCSR, {}) == b"\x80\x1f\0\0"
    assert _answers.register_place(pin.REG_CH) == ("general", 1, 1, 1)


def test_cpp_has_every_described_call_with_the_printed_flags(tmp_path, capsys):
    with pytest.raises(SystemExit):
        main(["pintool", "--cflags"])
    uses = [f"#ifndef {name}\nusing LEVEL_BASE::{name};\n#endif\n" for name in CALLS]
    source = tmp_path / "all.cpp"
    source.write_text(f'#include "{TOOLS / "services.cpp"}"\n{"".join(uses)}')
    flags = "-std=c++20", "-fsyntax-only", "-Qunused-arguments", "-DPINBALL_REFUSE_WHEN_CALLED"
    command = [require("clang++"), *shlex.split(capsys.readouterr().out), *flags, source]
    subprocess.run(command, check=True)


def build(source, tmp_path):
    require("c++")
    return main(["pintool", "build", str(source), "-o", f"{tmp_path}/tool.so", "--", *QUICK])


def test_tool_that_counts_on_namespace_std_and_has_narrow_conditions(course, at, tmp_path, capfd):
    assert build(TOOLS / "dated.cpp", tmp_path) == 0
    assert capfd.readouterr().err == ""
    knobs = "-range", f"{at['odd']:#x}:{at['odd'] + 1}"
    assert (
        main(["pintool", "run", str(course.path), "-t", f"{tmp_path}/tool.so", "--", *knobs]) == 0
    )
    # The branch is taken in every other round, and only the last condition is as wide as rax.
    assert capfd.readouterr().out == f"{course.pids[0]}\n12 6 6 6 12\n0000000000000024\n"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (
            '#include "pin.H"\nint main() { PIN_StartProgramProbed(); }',
            "(?s)PIN_StartProgramProbed belongs to probe mode.*use RTN_InsertCall.*REFUSE_WHEN",
        ),
        ("void absent();\nint main() { absent(); }", "undefined reference to .absent"),
        ("int start() { return 0; }", "main"),
        ('#include "absent.H"', "name the folder of that header"),
    ],
    ids=["refused", "undefined", "no main", "no header"],
)
def test_build_fails_with_the_reason(tmp_path, capfd, source, message):
    (tmp_path / "tool.cpp").write_text(source)
    assert build(tmp_path / "tool.cpp", tmp_path) == 125
    assert re.search(message, capfd.readouterr().err)
    assert not (tmp_path / "tool.so").exists()


def test_knobs_without_the_dashes_get_a_hint(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["pintool", "run", "run.pinball", "-t", "tool.so", "-o", "out"])
    assert "The words after -- go to the tool" in capsys.readouterr().err


def test_other_commands_do_not_look_for_this_one():
    script = (
        "import sys, replay.cli; replay.cli._parser('info');"
        "assert not {'pintools_compat', 'importlib.metadata'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
