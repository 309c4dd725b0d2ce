"""Builds each program of this folder once."""

import functools
import re
from pathlib import Path

import pytest
from images.loading import SOURCES, tool
from support import require


@pytest.fixture(scope="session")
def compiled(tmp_path_factory):
    @functools.cache
    def compile(source, command="gcc"):
        compiler, *flags = command.split()
        for linker in re.findall(r"-fuse-ld=(\w+)", command):
            require(f"ld.{linker}")
        program = tmp_path_factory.mktemp("images") / Path(source).stem
        tool(compiler, "-O2", "-g", "-Wl,--build-id", *flags, "-o", program, SOURCES / source)
        return program

    return compile


@pytest.fixture(autouse=True)
def no_debug_path(monkeypatch):
    monkeypatch.delenv("PINBALL_DEBUG_PATH", raising=False)
