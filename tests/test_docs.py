"""The manual agrees with the code."""

import re
import runpy
from pathlib import Path
from typing import get_args

import pytest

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
