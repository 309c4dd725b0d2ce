"""Processes that share nothing run at the same time, in a recording and in a replay."""

import io

import pytest
from support import PROGRAMS, RECORDING, build, record

import replay
from replay._native_machine import NativeMachine

WATCHES_ITS_CHILD = r"""
#include "tasks.h"
int main(void)
{
    char path[64], line[512];
    pid_t child = start_child(spin_forever);
    snprintf(path, sizeof path, "/proc/%d/stat", child);
    int fd = MUST(open(path, O_RDONLY));
    do
        line[MUST(pread(fd, line, sizeof line - 1, 0))] = 0;
    while (strrchr(line, ')')[2] != 'R');
    kill(child, SIGKILL);
    return status_of(child);
}
"""


def test_a_process_sees_another_one_running(tmp_path):
    """If they took turns, it would only ever find it stopped."""
    (tmp_path / "watch.c").write_text(WATCHES_ITS_CHILD)
    record(build(tmp_path / "watch.c", tmp_path, f"-I{PROGRAMS}"), cwd=tmp_path, status=137)
    assert replay.run(tmp_path / RECORDING) == 137


@pytest.fixture(scope="module")
def side_by_side(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parallel")
    program = build(PROGRAMS / "processes/side_by_side.c", folder, "-DWORK=300000")
    return folder / RECORDING, record(program, cwd=folder).stdout


def test_a_replay_overlaps_machines_and_prints_in_order(side_by_side, monkeypatch):
    path, printed = side_by_side
    going, most = set(), []
    set_going, run = NativeMachine.set_going, NativeMachine.run

    def count_start(machine):
        going.add(machine)
        most.append(len(going))
        set_going(machine)

    def count_end(machine, *rest):
        going.discard(machine)
        return run(machine, *rest)

    monkeypatch.setattr(NativeMachine, "set_going", count_start)
    monkeypatch.setattr(NativeMachine, "run", count_end)
    output = io.BytesIO()
    assert replay.run(path, stdout=output) == 0
    assert output.getvalue() == printed and max(most) > 1
