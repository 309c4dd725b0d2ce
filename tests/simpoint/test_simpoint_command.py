"""From a pinball to points, regions and traces."""

import csv
import lzma
import shutil
from pathlib import Path
from unittest.mock import Mock

import pytest
from report.reported import data_of
from simpoint.planted import result_of, simpoint
from support import RECORDING, build, record

from pinballs import Reader
from replay.cli import main

OPTIONS = "--interval", "20k", "-k", 3


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(Path(__file__).parent / "rounds.c", tmp_path_factory.mktemp("rounds"), "-static")


@pytest.fixture(scope="module")
def recording(program):
    record(program, cwd=program.parent)
    return program.parent / RECORDING


def info_of(path):
    with Reader(path) as reader:
        return reader.info()


def traces_in(folder):
    with open(folder / "champsim.csv") as file:
        rows = list(csv.DictReader(file))
    return [(row, lzma.decompress((folder / row["trace"]).read_bytes())) for row in rows]


def test_a_pinball_and_its_vectors_give_the_same_files(recording, tmp_path):
    disguised = shutil.copy(recording, tmp_path / "run.bb")
    first = result_of(disguised, tmp_path / "a", "--interval", "20k")
    second = result_of(tmp_path / "a/vectors.bb", tmp_path / "b")
    assert first["instructions"] == second["instructions"] == info_of(recording)["instructions"]
    assert first["points"] == second["points"] and first["k"] >= 3
    for name in "vectors.bb", "regions.simpts", "regions.weights", "regions.labels", "regions.csv":
        assert (tmp_path / "a" / name).read_text() == (tmp_path / "b" / name).read_text()
    assert result_of(tmp_path / "a/vectors.bb", tmp_path / "a")["points"] == first["points"]


def test_regions_and_their_traces(recording, tmp_path):
    folder = tmp_path / "out"
    points = result_of(recording, folder, *OPTIONS, "--warmup", "5k", "--champsim")["points"]
    assert len(points) == 3
    for point, (row, _) in zip(points, traces_in(folder), strict=True):
        region = info_of(point["pinball"])["region"]
        assert all(region[key] == point[key] for key in ("start", "length", "weight", "cluster"))
        assert float(row["weight"]) == pytest.approx(point["weight"])
        assert "--warmup-instructions 5000 --simulation-instructions 20000 " in row["command"]
    window = "--start", str(points[1]["start"] - 5000), "--length", "25000"
    assert main(["trace", str(recording), *window, "-o", str(tmp_path / "x.champsim")]) == 0
    assert traces_in(folder)[1][1] == (tmp_path / "x.champsim").read_bytes()

    assert "would replace" in simpoint(points[0]["pinball"], "-o", folder, status=2)[1]
    (folder / "region-mine.pinball").touch()
    assert "removed 7" in simpoint(recording, "-o", folder, *OPTIONS)[1]
    assert [path.name for path in folder.glob("region-*")] == ["region-mine.pinball"]


def test_the_busiest_process_and_one_thread_for_each_trace(program, tmp_path):
    record("sh", "-c", f"{program} threads; true", cwd=tmp_path)
    options = "--no-loops", "--interval", "50k", "-k", 2, "--warmup", "400k", "--champsim"
    _, errors = simpoint(tmp_path / RECORDING, "-o", tmp_path / "out", *options)
    assert "(rounds), which ran the most" in errors
    for row, trace in traces_in(tmp_path / "out"):
        assert len(trace) == 64 * (int(row["warmup"]) + int(row["length"]))
        assert int(row["length"]) >= 25_000


def test_an_interrupted_run_leaves_no_earlier_points(recording, tmp_path, monkeypatch):
    simpoint(recording, "-o", tmp_path, *OPTIONS)
    monkeypatch.setattr("replay.cli._simpoint.check", Mock(side_effect=KeyboardInterrupt))
    simpoint(recording, "-o", tmp_path, "--interval", "50k", status=130)
    assert [path.name for path in tmp_path.iterdir()] == ["vectors.bb"]


def test_a_run_shorter_than_one_interval(recording, tmp_path):
    _, errors = simpoint(recording, "-o", tmp_path / "out", "--interval", "1G", status=2)
    assert "shorter than one interval" in errors and "--interval 10k" in errors
    assert not (tmp_path / "out").exists()


def test_a_pinball_that_is_cut_off(recording, tmp_path):
    cut = tmp_path / "cut.pinball"
    cut.write_bytes(recording.read_bytes()[:100])
    assert "incomplete" in simpoint(cut, "-o", tmp_path, status=125)[1]


def test_what_cannot_be_done_is_said(recording, tmp_path):
    vectors = tmp_path / "x.bb"
    assert "cannot read" in simpoint(vectors, "-o", tmp_path, "--regions", status=125)[1]
    vectors.write_text("T:1:1\n")
    assert "needs a pinball" in simpoint(vectors, "-o", tmp_path, "--regions", status=2)[1]
    assert "cannot write" in simpoint(recording, "-o", vectors, status=125)[1]


def test_the_report_has_the_phases_of_the_command_that_it_names(recording, tmp_path):
    phases = data_of(recording)["runs"][0]["phases"]
    points = result_of(recording, tmp_path, *phases["options"].split())["points"]
    assert len(points) >= 3
    assert phases["points"] == [{key: p[key] for key in phases["points"][0]} for p in points]
