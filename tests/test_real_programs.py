"""Record and replay programs that people really run."""

import shutil
import textwrap
from pathlib import Path

import pytest
from support import (
    PROGRAMS,
    SYSTEM_PYTHON,
    assert_replays,
    build,
    describe,
    info,
    record,
    require,
    roundtrip,
    run,
)

FIXTURES = PROGRAMS / "fixtures"


def write(path: Path, text: str, mode: int = 0o644) -> Path:
    path.write_text(textwrap.dedent(text).lstrip())
    path.chmod(mode)
    return path


def prepare(*argv: str, cwd: Path) -> None:
    result = run(*argv, cwd=cwd)
    assert result.returncode == 0, describe(result)


def test_python_replays_without_its_script_and_inputs(tmp_path: Path) -> None:
    script = """
        import os, random, time
        words = open("input.txt").read().split()
        open("output.txt", "w").close()
        print(len(words))
        print(random.sample(words, 3), set(words), time.time(), os.getpid(), id(words))
    """
    write(tmp_path / "script.py", script)
    write(tmp_path / "input.txt", "alpha beta gamma delta")
    recorded = record(require(SYSTEM_PYTHON), "script.py", cwd=tmp_path)
    assert recorded.stdout.startswith(b"4\n")

    for name in "script.py", "input.txt", "output.txt":
        (tmp_path / name).unlink()
    assert_replays(cwd=tmp_path, stdout=recorded.stdout)
    assert not (tmp_path / "output.txt").exists()


def test_python_threads_processes_and_asyncio(tmp_path: Path) -> None:
    script = """
        import asyncio, concurrent.futures as futures, multiprocessing, os

        async def shell():
            child = await asyncio.create_subprocess_shell("echo hi", stdout=asyncio.subprocess.PIPE)
            return (await child.communicate())[0]

        def square(n):
            return n * n

        with multiprocessing.get_context("fork").Pool(2) as pool:
            squares = list(pool.imap_unordered(square, range(10)))
        with futures.ThreadPoolExecutor(3) as pool:
            total = sum(pool.map(square, squares))
        print(total, asyncio.run(shell()))
        print(squares, os.urandom(4))
    """
    write(tmp_path / "script.py", script)
    recorded = roundtrip(require(SYSTEM_PYTHON), "script.py", cwd=tmp_path)
    assert recorded.stdout.startswith(b"15333 b'hi\\n'\n")


def test_script_whose_interpreter_is_a_script(tmp_path: Path) -> None:
    write(tmp_path / "interpreter", '#!/bin/sh -e\necho "$@"\nexit 4\n', 0o755)
    write(tmp_path / "script", f"#!{tmp_path}/interpreter option\n", 0o755)
    recorded = roundtrip("./script", "argument", cwd=tmp_path, status=4)
    assert recorded.stdout == b"option ./script argument\n"


def test_script_through_env(tmp_path: Path) -> None:
    write(tmp_path / "script", "#!/usr/bin/env sh\necho $0 $$\n", 0o755)
    assert roundtrip("./script", cwd=tmp_path).stdout.startswith(b"./script ")


def test_shell_pipelines(tmp_path: Path) -> None:
    script = """
        seq 2000 | shuf | gzip | gzip -d | sort -n | tail -n 1
        yes | head -n 1
        (sleep 0.01; echo background) & wait
        date +%N > file; cat file
    """
    recorded = roundtrip("sh", "-ec", script, cwd=tmp_path)
    assert recorded.stdout.split()[:3] == [b"2000", b"y", b"background"]


def test_parallel_make_with_gcc(tmp_path: Path) -> None:
    require("gcc")
    write(tmp_path / "main.c", "int answer(void); int main(void) { return answer() != 42; }")
    write(tmp_path / "answer.c", "int answer(void) { return 42; }")
    rules = "check: app ; ./app && echo passed\napp: main.o answer.o ; gcc -o $@ $^\n"
    write(tmp_path / "Makefile", rules)
    # The tests may themselves run under make.
    outside_make = {"MAKEFLAGS": "", "MAKELEVEL": ""}
    recorded = roundtrip(require("make"), "-j2", "CC=gcc", cwd=tmp_path, env=outside_make)
    assert recorded.stdout.endswith(b"\npassed\n")
    assert len(info(cwd=tmp_path)["processes"]) >= 8


def test_gcc_gives_its_native_output(tmp_path: Path) -> None:
    shutil.copy(FIXTURES / "heap_overflow.c", tmp_path)
    command = [require("gcc"), "-O2", "-S", "-o", "-", "heap_overflow.c"]
    assert roundtrip(*command, cwd=tmp_path).stdout == run(*command, cwd=tmp_path).stdout


def test_sqlite_with_mapped_database_and_log(tmp_path: Path) -> None:
    statements = b"""
        pragma journal_mode = wal;
        pragma mmap_size = 10000000;
        create table t as
            with recursive c(n) as (select 1 union all select n + 1 from c where n < 5000)
            select n, random() as r from c;
        pragma wal_checkpoint(truncate);
        delete from t where n > 100;
        vacuum;
        select sum(n), max(r) from t;
    """
    recorded = roundtrip(require("sqlite3"), "data.db", cwd=tmp_path, stdin=statements)
    assert recorded.stdout.splitlines()[-1].startswith(b"5050|")


def test_perl(tmp_path: Path) -> None:
    script = r"""
        my %seen = map { $_ => 1 } 'a' .. 'j';
        $SIG{ALRM} = sub { die "rang\n" };
        eval { kill ALRM => $$; sleep 100 };
        print $@, `echo child`, keys(%seen), rand(), "\n";
    """
    recorded = roundtrip(require("perl"), "-e", script, cwd=tmp_path)
    assert recorded.stdout.startswith(b"rang\nchild\n")


def test_git(tmp_path: Path) -> None:
    require("git")
    script = """
        git init -q repository; cd repository
        date +%N > file; git add file
        git -c user.name=Test -c user.email=test@example.org commit -qm first
        git repack -adq
        git log --format='%s %H'
    """
    # A git hook that runs the tests would point these commands at its own repository.
    clean = ["env", "-u", "GIT_DIR", "-u", "GIT_INDEX_FILE", "-u", "GIT_WORK_TREE"]
    assert roundtrip(*clean, "sh", "-ec", script, cwd=tmp_path).stdout.startswith(b"first ")


def test_openmp(tmp_path: Path) -> None:
    program = build(FIXTURES / "openmp.c", tmp_path, "-fopenmp")
    assert roundtrip(program, cwd=tmp_path).stdout.startswith(b"sum 199990000\n")
    assert len(info(cwd=tmp_path)["processes"][0]["threads"]) == 4


@pytest.mark.parametrize("overflow", [False, True])
def test_address_sanitizer(overflow: bool, tmp_path: Path) -> None:
    # Older ASan runtimes crash at random when a PIE lands in their heap's fixed range.
    program = build(FIXTURES / "heap_overflow.c", tmp_path, "-fsanitize=address", "-no-pie")
    # The leak checker stops the program's threads with ptrace.
    options = {"ASAN_OPTIONS": "detect_leaks=0"}
    arguments = ["overflow"] if overflow else []
    recorded = roundtrip(program, *arguments, cwd=tmp_path, status=int(overflow), env=options)
    assert (b"heap-buffer-overflow" in recorded.stderr) == overflow


def test_node(tmp_path: Path) -> None:
    shutil.copy(FIXTURES / "workers.js", tmp_path)
    assert roundtrip(require("node"), "workers.js", cwd=tmp_path).stdout.startswith(b"3000000\n")


def test_java(tmp_path: Path) -> None:
    shutil.copy(FIXTURES / "Workers.java", tmp_path)
    prepare(require("javac"), "Workers.java", cwd=tmp_path)
    recorded = roundtrip(require("java"), "-cp", ".", "Workers", cwd=tmp_path)
    assert recorded.stdout.startswith(b"1466670\n")


def test_go(tmp_path: Path) -> None:
    shutil.copy(FIXTURES / "workers.go", tmp_path)
    prepare("env", f"GOCACHE={tmp_path}/cache", require("go"), "build", "workers.go", cwd=tmp_path)
    assert roundtrip("./workers", cwd=tmp_path).stdout.startswith(b"204\n")
