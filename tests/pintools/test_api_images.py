"""Routines are formed from images that have no symbols too."""

import subprocess
from pathlib import Path

import pytest
from support import build, require

from pintools_compat._answers import Answers
from replay._images import ElfFile, _file
from replay._images._elf import PF_X

BIAS = 1 << 32


@pytest.fixture(autouse=True)
def without_debug_files(monkeypatch):
    monkeypatch.setattr(_file, "find_debug_file", lambda *_, **__: None)


def load(path):
    with open(path, "rb") as stream:
        file = ElfFile.open(stream.fileno(), str(path))
    code = next(segment for segment in file.elf.loads if segment.flags & PF_X)
    answers = Answers()
    return answers, answers.load(file.place(BIAS + code.address, code.offset))


def test_stripped_functions_are_routines_with_the_name_of_their_section(tmp_path):
    program = build(Path(__file__).parent / "api" / "subject.c", tmp_path)
    answers, image = load(program)
    visit = answers.answer("RTN_FindByName", image, 0, b"visit")
    start = answers.answer("RTN_Address", visit, 0, b"")
    subprocess.run([require("strip"), program], check=True)
    answers, image = load(program)
    routine, low, high = answers.routine_at(start + 1)
    assert low == start and answers.answer("RTN_Name", routine, 0, b"") == ".text"
    assert answers.routine_at(high)[0] == answers.answer("RTN_Next", routine, 0, b"")
    assert answers.answer("RTN_FindByName", image, 0, b"visit") == 0
    assert answers.routine_at(1) == (0, 0, BIAS)


def test_versions_of_an_ifunc_are_found_without_their_names():
    libc = subprocess.check_output([require("gcc"), "-print-file-name=libc.so.6"], text=True)
    answers, image = load(libc.strip())
    memcpy = answers.answer("RTN_FindByName", image, 0, b"memcpy")
    resolver = answers.answer("RTN_IFuncResolver", memcpy, 0, b"")
    versions = {answers.answer("ifunc_version", memcpy, n, b"") for n in range(3)}
    assert len(versions - {0, memcpy, resolver}) == 3
    assert resolver in answers.routines(image) and memcpy not in answers.routines(image)
