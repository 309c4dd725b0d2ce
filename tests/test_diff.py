"""`pinball diff`."""

import json
from pathlib import Path

import numpy as np
import pytest
from support import RECORDING, SYSTEM_PYTHON, build, pinball, record, require

from replay.cli import main
from replay.debug._diff._flow import STRETCH, Branches, Hashes

SOURCE = Path(__file__).parent / "explain" / "partings.c"
PLAIN, MARKED = "a" * 300, "a" * 200 + "!" + "a" * 99


def line_of(mark):
    lines = SOURCE.read_text().splitlines()
    return next(n for n, line in enumerate(lines, 1) if f"/* line: {mark} */" in line)


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(SOURCE, tmp_path_factory.mktemp("partings"), "-O0")


def capture(name, *command, cwd, text=PLAIN, **options):
    (cwd / "input").write_text(text)
    record(*command, cwd=cwd, status=None, **options)
    (cwd / RECORDING).rename(cwd / name)


def compare(*options, cwd, status=1):
    words = ["diff", cwd / "a", cwd / "b", "--json", "-o", cwd / "facts", *options]
    assert main(list(map(str, words))) == status
    return json.loads((cwd / "facts").read_text())


@pytest.mark.parametrize(
    ("arguments", "thread"), [(["late", 3_000_000], "1"), (["threads"], "1.2"), (["child"], "1.1")]
)
def test_the_branch_and_the_input_before_it(program, tmp_path, arguments, thread):
    capture("a", program, *arguments, cwd=tmp_path)
    capture("b", program, *arguments, cwd=tmp_path, text=MARKED, flags=["--slice", "30k"])
    [parting] = compare(cwd=tmp_path)["partings"]
    assert (parting["thread"], parting["is_same_branch"]) == (thread, True)
    passing, failing = parting["steps"]
    for step in passing, failing:
        place = step["backtrace"][0]
        assert (place["function"], place["line"]) == ("count_marks", line_of("mark"))
        assert step["command"].endswith(f"--start {step['position']}")
    assert f"partings.c:{line_of('mark') + 1}" in failing["text"]
    assert f"partings.c:{line_of('mark') - 1}" in passing["text"]
    assert parting["last_input"]["data_offset"] == 200


def test_noise_is_no_difference(program, tmp_path):
    capture("a", program, "harmless", cwd=tmp_path)
    capture("b", program, "harmless", cwd=tmp_path, flags=["--chaos"])
    assert {"clock_gettime", "getpid"} <= compare(cwd=tmp_path, status=0)["noise"].keys()


def test_noise_is_shown_when_a_branch_follows_it(program, tmp_path):
    for name in "ab":
        capture(name, program, "chance", cwd=tmp_path)
    text = pinball("diff", "a", "b", cwd=tmp_path, status=1).stdout.decode()
    assert "The runs part in by_chance at partings.c" in text
    assert "The last input that differs before that, in getrandom" in text


def test_a_crash_after_the_same_branches(tmp_path):
    crashes = build(SOURCE.with_name("crashes.c"), tmp_path)
    capture("a", crashes, "by_index", cwd=tmp_path, stdin=b"\0\0\0\0")
    capture("b", crashes, "by_index", cwd=tmp_path, stdin=b"\0\0\0\x70")
    [parting] = compare(cwd=tmp_path)["partings"]
    failing = parting["steps"][1]
    assert (failing["text"], failing["backtrace"][0]["function"]) == ("is killed by SIGSEGV", "use")
    assert parting["last_input"]["steps"][1]["text"].startswith(r'read(0, "\0\0\0p"')


def test_arguments_environment_and_other_images(program, tmp_path):
    capture("a", program, "late", "1", cwd=tmp_path, env={"COLOUR": "red"})
    capture("b", program, "late", "01", cwd=tmp_path, env={"COLOUR": "tan"})
    found = compare(cwd=tmp_path)
    assert [(s["kind"], s["name"]) for s in found["settings"]] == [
        ("command", ""),
        ("variable", "COLOUR"),
    ]
    assert not found["partings"]
    [parting] = compare("--image", "libc", cwd=tmp_path)["partings"]
    assert parting["steps"][0]["backtrace"][0]["image"].startswith("libc.so")
    wrong = pinball("diff", "a", "b", "--image", "libnone", cwd=tmp_path, status=2)
    assert b"neither run loads an image named libnone" in wrong.stderr


def test_the_input_of_a_script_is_not_buried_by_its_interpreter(tmp_path):
    command = require(SYSTEM_PYTHON), "-I", "-S", "-c", "open('input').read()"
    capture("a", *command, cwd=tmp_path)
    capture("b", *command, cwd=tmp_path, text=MARKED)
    [difference] = compare(cwd=tmp_path)["inputs"]
    assert (difference["kind"], difference["data_offset"]) == ("input", 200)


def test_another_build_gives_a_warning(program, tmp_path):
    capture("a", program, cwd=tmp_path)
    capture("b", build(SOURCE, tmp_path, "-O1"), cwd=tmp_path)
    assert b"the programs differ" in pinball("diff", "a", "b", cwd=tmp_path, status=1).stderr


def test_hashes_do_not_depend_on_where_batches_end():
    def hashed(tokens, parts):
        hashes = Hashes()
        for rows in np.array_split(np.arange(len(tokens)), parts):
            hashes.add(Branches(tokens[rows], rows), np.arange(len(tokens)))
        return hashes

    tokens = np.arange(3 * STRETCH, dtype=np.uint64)
    whole = hashed(tokens, 1)
    assert whole.first_difference(hashed(tokens, 7)) is None
    assert whole.first_difference(hashed(tokens[: 2 * STRETCH], 5)) == 2
    tokens[[STRETCH, STRETCH + 1]] = tokens[[STRETCH + 1, STRETCH]]
    assert whole.first_difference(hashed(tokens, 7)) == 1
