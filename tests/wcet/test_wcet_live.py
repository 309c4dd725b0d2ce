"""Samples from programs that run now."""

import contextlib
import os
from importlib.metadata import distribution

import pytest
from support import build
from wcet.bounding import HERE, answer, command, refusal

from replay import PinballError
from replay.wcet import time_kernels, time_runs


def test_each_run_is_a_sample_and_the_warm_up_comes_on_top(tmp_path):
    script = f"echo noise; echo >>{tmp_path}/log; sleep 0.01"
    found = answer("-n", 3, "--skip", 2, "--", "sh", "-c", script, status=1)
    assert (found["samples"], found["unit"], found["kind"]) == (3, "s", "measured")
    assert found["observed_min"] >= 0.01 and (tmp_path / "log").read_text() == "\n" * 5


def test_a_measured_event_can_take_the_place_of_time():
    found = time_runs(["head", "-c", "1000", "/dev/zero"], 3, "io:::wchar")
    assert (found.values.tolist(), found.unit) == ([1000] * 3, "bytes")


@contextlib.contextmanager
def standard_input(descriptor):
    saved = os.dup(0)
    os.dup2(descriptor, 0)
    try:
        yield
    finally:
        os.dup2(saved, 0)
        os.close(saved)
        os.close(descriptor)


def test_each_run_gets_the_same_input_or_a_note_says_why_not(tmp_path):
    (tmp_path / "input").write_text("a")
    with standard_input(os.open(tmp_path / "input", os.O_RDONLY)):
        time_runs(["sh", "-c", f"cat >>{tmp_path}/log"], 3)
    assert (tmp_path / "log").read_text() == "aaa"
    reader, writer = os.pipe()
    os.write(writer, b"a")
    os.close(writer)
    with standard_input(reader):
        assert "is a pipe" in time_runs(["cat"], 2).notes[0]


def test_a_failing_run_ends_the_series_unless_it_is_ignored(tmp_path):
    once = "mkdir", tmp_path / "once"
    output, errors = command("wcet", "-n", 3, "--", *once, status=125)
    assert "1 measured sample" in output and "run 2 of mkdir" in errors
    assert "3 of 3 runs failed" in answer("-n", 3, "--ignore-failure", "--", "false")["notes"][0]
    assert "cannot run" in refusal("-n", 3, "--", tmp_path / "none", status=127)
    assert "-n 1000" in refusal("--", "true")


def nvidia(package, path):
    return distribution(f"nvidia-cuda-{package}-cu12").locate_file(f"nvidia/cuda_{package}/{path}")


@pytest.fixture(scope="module")
def cuda(tmp_path_factory):
    """A command, and the environment in which it finds the stand-in for CUPTI."""
    folder = tmp_path_factory.mktemp("cuda")
    headers = [f"-isystem{nvidia(each, 'include')}" for each in ("cupti", "runtime")]
    # That header is of no use here, and would need the compiler's package.
    (folder / "builtin_types.h").write_text("#include <stddef.h>\n")
    library = build(HERE / "fake_cupti.c", folder, "-shared", "-fPIC", f"-I{folder}", *headers)
    program = build(HERE / "fake_cuda.c", folder, "-ldl")
    return [program, library], {**os.environ, "PINBALL_CUPTI": f"{folder}/none:{library}"}


def test_kernels_are_timed_in_an_unchanged_program(cuda):
    argv, env = cuda
    gemm, relu = time_kernels(argv, 2, env=env)
    assert (gemm.name, gemm.values.tolist()) == ("gemm(float*, int)", [*range(5000, 11_000)] * 2)
    assert relu.values.tolist() == [30, 40] * 2 and "lost 4 launches" in relu.notes[0]
    names = [each.name for each in time_kernels(argv, env=env, by_launch=True)]
    assert names[1:] == ["relu <<<(16,2,3),(32,4,5)>>>", "relu <<<(8,2,3),(32,4,5)>>>"]


def test_an_abrupt_end_is_noted(cuda):
    argv, env = cuda
    [gemm] = time_kernels([*argv, "abrupt"], env=env)
    assert 0 < len(gemm.values) < 6000 and "ended abruptly" in gemm.notes[-1]


def test_what_keeps_cupti_from_working_is_named(cuda):
    argv, env = cuda
    with pytest.raises(PinballError, match="CUPTI_ERROR_NOT_INITIALIZED"):
        time_kernels(argv, env={**env, "OLD_DRIVER": "1"})
    with pytest.raises(PinballError, match="it was not found"):
        time_kernels(argv, env={**env, "PINBALL_CUPTI": "/none/libcupti.so"})
    assert "never started CUDA" in refusal("--cuda", "--", "true", status=125)
