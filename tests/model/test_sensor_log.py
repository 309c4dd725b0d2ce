"""The timeline of record --sensors."""

import numpy as np
from support import RECORDING, assert_replays, info, pinball, record

from pinballs import Reader
from replay._sensor_log import read_sensor_log


def test_readings_line_up_with_a_sleep_and_with_work(tmp_path):
    script = "sleep 0.3; i=0; while [ $i -lt 3000 ]; do i=$((i + 1)); done; echo $i"
    record("sh", "-c", script, cwd=tmp_path, flags=["--sensor", "stealtime:::TOTAL"])
    assert_replays(cwd=tmp_path, stdout=b"3000\n")
    summary = info(cwd=tmp_path)
    with Reader(tmp_path / RECORDING) as reader:
        log = read_sensor_log(reader)
    (steal,) = log.series
    assert summary["sensors"] == [steal.name] == ["stealtime:::TOTAL"] and not steal.is_level
    assert (np.diff(steal.values) >= 0).all() and (np.diff(log.instructions) >= 0).all()
    assert log.instructions[[0, -1]].tolist() == [0, summary["instructions"]]
    for process in summary["processes"]:
        assert log.positions(process["pid"])[[0, -1]].tolist() == [0, process["instructions"]]
    # The loop, which is nearly all the instructions, cannot begin before the sleep is over.
    assert log.instructions[log.seconds < 0.3].max() < summary["instructions"] / 10


def test_an_unknown_sensor_is_refused_before_the_program_runs(tmp_path):
    words = "record", "--sensor", "stealtime:::TOTL", "-o", RECORDING, "--", "touch", "ran"
    assert b"stealtime:::TOTAL" in pinball(*words, cwd=tmp_path, status=2).stderr
    assert list(tmp_path.iterdir()) == []
