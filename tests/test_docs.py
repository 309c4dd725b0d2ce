"""The manual agrees with the code."""

import re
import runpy
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest
from plugins.harness import HOOKS, Log, Studio
from support import describe, require, run

import replay
from pinballs import records, steps

ROOT = Path(__file__).resolve().parent.parent
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(DOCS.glob("*.md"))]


def prose(page: Path) -> str:
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text())


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"(?m)^#+ (.*)$", prose(page))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def resolves(page: Path, link: str) -> bool:
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def test_list_of_system_calls_is_up_to_date() -> None:
    generator = runpy.run_path(str(DOCS / "generate_system_calls.py"))
    assert generator["PAGE"].read_text() == generator["render"](), (
        "run .venv/bin/python docs/generate_system_calls.py"
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page: Path) -> None:
    links = re.findall(r"\]\((?!\w+:)([^)]+)\)", prose(page))
    assert [link for link in links if not resolves(page, link)] == []


def test_format_has_every_record_and_step_under_its_kind() -> None:
    rows = re.findall(r"(?m)^\| (\d+) \| `(\w+)` \|", (DOCS / "format.md").read_text())
    assert rows == [
        (str(kind), cls.__name__)
        for union in (records.Record, steps.Step)
        for kind, cls in enumerate(get_args(union))
    ]


def code_blocks(page: str) -> list[tuple[str, str]]:
    return re.findall(r"(?ms)^```(\w*)\n(.*?)^```", (DOCS / page).read_text())


def assert_reads_like(printed: str, shown: str) -> None:
    """Word for word, but counts may differ by 1%, as the layout of memory does."""
    assert len(printed.split()) == len(shown.split()), printed
    for found, expected in zip(printed.split(), shown.split(), strict=True):
        if re.fullmatch(r"\d+(,\d{3})+", expected):
            number = int(expected.replace(",", ""))
            assert int(found.replace(",", "")) == pytest.approx(number, rel=0.01), printed
        else:
            assert found == expected, printed


def test_every_block_of_the_tutorial_runs_and_prints_what_it_shows(tmp_path: Path) -> None:
    require("gcc")
    unused = set()
    for language, text in code_blocks("tutorial.md"):
        if language != "console":
            name = text.split()[1]
            (tmp_path / name).write_text(text)
            unused.add(name)
            continue
        for command, shown in re.findall(r"(?m)^\$ (.*)\n((?:[^$].*\n)*)", text):
            unused -= set(re.split(r"[ :]", command))
            program, *words = command.split()
            own = Path(sys.executable).with_name(program)
            result = run(
                own if program in ("python", "pinball") else program,
                *words,
                cwd=tmp_path,
                env={"LD_LIBRARY_PATH": ""},
                stderr=subprocess.STDOUT,
            )
            assert result.returncode == 0, describe(result)
            assert_reads_like(result.stdout.decode(), shown)
    assert unused == set()


def test_the_python_of_the_reference_runs(tmp_path: Path) -> None:
    blocks = [text for language, text in code_blocks("plugins.md") if language == "python"]
    result = run(sys.executable, "-c", "\n".join(["import replay", *blocks]), cwd=tmp_path)
    assert result.returncode == 0 and b"ls.pinball" in result.stdout, describe(result)


def test_the_reference_names_everything_public() -> None:
    quoted = re.findall(r"`([^`]+)`", prose(DOCS / "plugins.md") + prose(DOCS / "model.md"))
    documented = set(re.findall(r"\w+", " ".join(quoted)))
    names = set(replay.__all__)
    for value in (getattr(replay, name) for name in replay.__all__):
        if isinstance(value, type):
            names |= {*vars(value), *vars(value).get("__annotations__", ())}
    assert {name for name in names if not name.startswith("_")} - documented == set()


def test_the_reference_has_each_hook_and_the_dtype_of_each_column(
    tmp_path_factory: pytest.TempPathFactory,
) -> None:
    page = (DOCS / "plugins.md").read_text()
    sections = dict(re.findall(r"(?ms)^#+ ([^\n]+)\n(.*?)(?=^#|\Z)", page))
    log = Log(*HOOKS)
    log.sample_period = 1
    Studio(tmp_path_factory).record("sweeps.S").run(log)
    assert [hook for hook in HOOKS if f"`{hook}`" not in sections["Hooks"]] == []
    tables = {type(e).__name__: e.columns for _, e in log.events if hasattr(e, "columns")}
    assert len(tables) == len(replay.Batch.__subclasses__()) + 1
    for name, columns in tables.items():
        rows = re.findall(r"(?m)^\| `(\w+)` \| (\w+) \|.*\|$", sections[name])
        assert rows == [(key, str(column.dtype)) for key, column in columns.items()]
