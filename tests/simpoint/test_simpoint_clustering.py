"""The clusters, and the files that tell of them."""

import csv
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from simpoint.planted import INTERVAL, labels_in, planted, result_of, simpoint
from support import pinball

from replay._simpoint import _phases
from replay._simpoint._kmeans import bic
from replay._simpoint._rows import Rows

SCHEDULE = ([0] * 40 + [1] * 25 + [2] * 10 + [3] * 22 + [4] * 3) * 2


@pytest.fixture
def cluster(tmp_path):
    def cluster(text, *options):
        (tmp_path / "x.bb").write_text(text)
        return result_of(tmp_path / "x.bb", tmp_path, *options)

    return cluster


def weights(result):
    return [point["weight"] for point in result["points"]]


def test_the_score_is_that_of_simpoint():
    assert bic(4692, 15, 5984.8, [1.0]) == pytest.approx(-13200.2, abs=0.1)


def test_a_projection_depends_only_on_the_shares_of_its_own_blocks():
    alone, among = Rows(), Rows()
    alone.add(np.array([3, 8]), np.array([1, 3]))
    among.extend(np.array([10**15, 8, 3]), np.array([7, 300, 100]), np.array([1, 0, 2]))
    assert among.coordinates[2].tolist() == alone.coordinates[0].tolist()
    assert among.coordinates[0].any() and not among.coordinates[1].any()


@pytest.mark.parametrize("seed", range(3))
def test_planted_phases_are_recovered(cluster, tmp_path, seed):
    result = cluster(planted(SCHEDULE, seed), "--seed", seed)
    assert labels_in(tmp_path) == SCHEDULE
    assert weights(result) == pytest.approx([0.4, 0.25, 0.1, 0.22, 0.03])
    assert [SCHEDULE[point["interval"]] for point in result["points"]] == [0, 1, 2, 3, 4]


def test_the_search_bisects_to_the_least_k_over_the_threshold(cluster):
    result = cluster(planted(SCHEDULE))
    scores = {each["k"]: each["score"] for each in result["bic"]}
    bar = min(scores.values()) + 0.9 * (max(scores.values()) - min(scores.values()))
    assert list(scores) == [1, 4, 5, 6, 8, 15, 30]
    assert result["k"] == min(k for k in scores if scores[k] >= bar)
    assert cluster(planted(SCHEDULE), "--bic-threshold", 0)["k"] == 1


def test_a_sample_of_the_rows_finds_the_same_phases(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(_phases, "SAMPLE_SIZE", 100)
    assert sum(weights(cluster(planted(SCHEDULE), "-k", 5))) == pytest.approx(1)
    assert labels_in(tmp_path) == SCHEDULE


def test_the_answer_depends_on_the_seed_but_not_on_the_blas(tmp_path):
    (tmp_path / "x.bb").write_text(planted([0] * 300))
    options = "x.bb", "-k", 8, "-o", "out"
    answers = []
    for threads, kernel, seed in (1, "Nehalem", 1), (2, "", 1), (2, "", 2):
        env = {"OPENBLAS_NUM_THREADS": str(threads), "OPENBLAS_CORETYPE": kernel}
        pinball("simpoint", *options, "--seed", seed, cwd=tmp_path, env=env)
        answers.append((tmp_path / "out/regions.labels").read_text())
    assert answers[0] == answers[1] != answers[2]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("T:1:5\n", [1]),
        ("T:1:5 :2:5\n" * 50, [1]),
        ("T:1:5\nT:2:5\nT:2:5\nT:2:5\n" * 9, [0.25, 0.75]),
        ("T:1:5\nT:2:5\nT:3:5\n", [1 / 3] * 3),
        ("T:1:500000 :2:500000\nT:1:500001 :2:499999\n" * 20, [1]),
        ("T:1:10\nT:1:10\nT:2:5\n", [0.8, 0.2]),
    ],
)
def test_few_or_identical_intervals(cluster, text, expected):
    assert weights(cluster(text)) == pytest.approx(expected)
    assert len(cluster(text, "-k", 40)["points"]) == len(set(text.splitlines()))


def test_a_short_last_interval_does_not_stand_for_full_ones(cluster):
    result = cluster("T:1:4 :2:6\nT:1:6 :2:4\nT:1:2 :2:2\n", "-k", 1)
    assert result["instructions"] == 24 and result["points"][0]["length"] == 10


def test_intervals_of_unlike_lengths(cluster):
    text = "T:1:30\nT:2:10\nT:1:30\nT:2:10\n"
    assert weights(cluster(text)) == [0.5, 0.5]
    assert weights(cluster(text, "--variable-length")) == [0.75, 0.25]


def test_coverage_keeps_the_heaviest(cluster):
    result = cluster(planted(SCHEDULE), "--coverage", "85%")
    assert [point["cluster"] for point in result["points"]] == [0, 1, 3]
    assert result["coverage"] == pytest.approx(0.87)
    assert weights(result) == pytest.approx([40 / 87, 25 / 87, 22 / 87])


def test_the_files_as_gem5_and_pinpoints_read_them(cluster, tmp_path):
    points = cluster(planted(SCHEDULE), "--warmup", "50M")["points"]
    with open(tmp_path / "regions.simpts") as first, open(tmp_path / "regions.weights") as second:
        lines = list(zip(first, second, strict=True))  # gem5 pairs them by line
    with open(tmp_path / "regions.csv") as file:
        rows = list(csv.reader(line for line in file if not line.startswith("#")))
    for (place, weight), row, point in zip(lines, rows, points, strict=True):
        interval, number = map(int, re.fullmatch(r"(\d+) (\d+)\n", place).groups())
        share = float(re.fullmatch(rf"([0-9.]+) {number}\n", weight)[1])
        start = interval * INTERVAL
        assert max(start - 50 * 10**6, 0) == point["start"] - point["warmup"]
        assert row[:3] == [f"cluster {number} from slice {interval}", "0", str(number + 1)]
        assert list(map(float, row[3:])) == [start + (start > 0), start + INTERVAL, share]
        assert share == pytest.approx(point["weight"])


def test_the_picture_marks_each_point_in_its_own_phase(tmp_path):
    source = tmp_path / "<a&b>\x1b.bb"
    source.write_text(planted(SCHEDULE * 3))
    text, _ = simpoint(source, "-o", tmp_path, "-k", 5)
    assert "5 points stand for the run" in text and "40.00%" in text
    picture = ElementTree.parse(tmp_path / "phases.svg")
    boxes = [each.attrib for each in picture.findall("{*}rect[@fill-opacity]")]
    rings = picture.findall("{*}circle")
    assert len(rings) == 5
    for ring in rings:
        x, y = float(ring.get("cx")), float(ring.get("cy"))
        assert any(
            0 <= x - float(box["x"]) <= float(box["width"]) and 0 < y - float(box["y"]) < 16
            for box in boxes
        )
