"""The page, in a browser."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from report.browser import chromium
from report.reported import HERE, data_of, output_of
from support import RECORDING, build, pinball, record, require

from replay._report import _page
from replay._report._sections import SECTIONS

MARKUP = "</script><img src=x onerror=alert(1)><!--<script>\"'&amp;$data"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("browser")) as browser:
        yield browser


@pytest.fixture
def show(browser, tmp_path_factory):
    """Opens a page. Whatever the test then does, it must log nothing and load nothing else."""
    path = tmp_path_factory.mktemp("page") / "report.html"
    path.parent.chmod(0o755)

    def show(text, **options):
        path.write_text(text)
        path.chmod(0o644)
        browser.open(path, **options)
        return browser

    yield show
    assert (browser.problems, browser.requests) == ([], [path.as_uri()])


@pytest.fixture(scope="module")
def text(stages):
    return _page.page(stages.data)


def width(page, name):
    code = "element.offsetWidth / element.parentNode.offsetWidth"
    return page.on(".frame", code, name)


def test_every_section_is_drawn(show, text):
    page = show(text)
    keys = page.evaluate("[...document.querySelectorAll('section')].map((each) => each.id)")
    assert keys == [key for key, section in SECTIONS.items() if section]
    assert {"main", "multiply", "scatter"} <= set(page.texts(".frame"))
    assert page.texts("#functions td")[0] == "multiply" and page.texts("#data td")[0] == "big_table"
    assert len(page.texts(".lane")) == 4
    for shape in "#threads .busy", "#intervals .curve", "#sensors .curve":
        assert page.on(shape, "element.getBoundingClientRect().width") > 100
    assert "recorder's own cost" in page.texts("#sensors")[0]


def test_the_flame_graph_zooms_searches_and_follows_the_event(show, text):
    page = show(text)
    share = width(page, "scatter")
    assert 0.3 < share < 0.6
    page.point(".frame", "scatter")
    assert re.search(r"scatter.*Calls1", page.texts("#tooltip")[0])
    page.click(".frame", "scatter")
    assert width(page, "scatter") == 1 and "multiply" not in page.texts(".frame")
    page.click("#flame button")
    assert width(page, "scatter") == share
    page.click("#flame input")
    page.call("Input.insertText", text="MULTI")
    assert set(page.texts(".frame.match")) == {"multiply"}
    page.click("#functions td button", "scatter")
    assert page.texts(".frame.match") == ["scatter"]
    page.choose("#event", "PAPI_TLB_DM")
    assert width(page, "scatter") > 0.95 and page.texts("#functions td")[0] == "scatter"
    assert page.texts("#lines td")[2].endswith("</script><img src=x onerror=alert(1)> */")


def test_the_keyboard_is_enough(show, text):
    page = show(text)
    page.on("#flame input", "element.focus()")
    page.press("Tab", *["ArrowDown"] * 20, "ArrowRight")
    (chosen,) = page.texts(".chosen")
    assert chosen in ("multiply", "scatter") and page.texts("#tooltip")[0].startswith(chosen)
    page.press("Enter")
    assert width(page, chosen) == 1
    page.press("Escape")
    assert width(page, chosen) < 1
    page.on("#intervals .chart", "element.focus()")
    page.press("End", *["ArrowLeft"] * 5)
    assert "scatter100.0%" in page.texts("#tooltip")[0]


def test_pointing_at_a_time_says_what_ran(show, text):
    page = show(text)
    for section in "threads", "intervals", "sensors":
        for across, function in (0.2, "multiply"), (0.9, "scatter"):
            page.point(f"#{section} .plot", across=across)
            assert f"{function}100.0%" in page.texts("#tooltip")[0]


def test_it_fits_a_narrow_window_and_follows_the_theme(show, text):
    def background(page):
        return int(re.findall(r"\d+", page.on("body", "getComputedStyle(element).background"))[0])

    assert background(show(text)) > 200
    page = show(text, width=360, scheme="dark")
    assert background(page) < 50
    assert page.on("html", "element.scrollWidth <= element.clientWidth")


def test_the_policy_refuses_markup(browser, text, tmp_path):
    path = tmp_path / "report.html"
    path.write_text(text)
    tmp_path.chmod(0o755)
    browser.open(path)
    attempt = "try { element.innerHTML = '<b>'; } catch (error) { error.name }"
    assert browser.on("main", attempt) == "TypeError"
    assert "default-src 'none'" in browser.on("meta[http-equiv]", "element.content")
    assert "://" not in text


def test_names_stay_text_on_a_page_of_several_pinballs(show, studio, tmp_path):
    name = os.fsdecode(MARKUP.encode() + b"\x1b[2J\xff\xe2\x80\xae")
    file_name = name.replace("/", "")
    program = build(HERE / "tiny.S", tmp_path, "-g", f"-fdebug-prefix-map={HERE}=/{file_name}")
    renaming = require("objcopy"), "--redefine-sym", f"_start={name}", program, tmp_path / file_name
    subprocess.run(renaming, check=True)
    record(f"./{file_name}", name, cwd=tmp_path)
    first = (tmp_path / RECORDING).rename(tmp_path / f"{file_name}.pinball")
    second = studio.record("../report/tiny.S").path

    text = output_of(first, second)
    assert text.isascii() and text.count("<script") == text.count("</script") == 2
    assert "<img" not in text and "\x1b" not in text
    page = show(text)
    assert len(page.texts("#pinballs tbody tr")) == 2 and page.texts(".tile .value")[0] == "6"
    page.click("#pinballs td button")
    assert page.texts(".tile .value")[0] == "3" and "--sensors" in page.texts("#sensors")[0]
    function = page.texts(".frame")[-1]
    assert function == f"{MARKUP}\\x1b[2J\N{REPLACEMENT CHARACTER}\\u202e"
    assert page.texts("#functions td")[0] == page.texts("#lines td")[1] == function
    assert "<img src=x" in page.texts("h1")[0] and "<img src=x" in page.texts(".lane")[0]
    assert "<img src=x" in page.on("#lines td", "element.title")
    page.point("#intervals .plot")
    assert function in page.texts("#tooltip")[0]
    assert page.texts("img") == [] and len(page.texts("script")) == 2

    data = data_of(first)
    data["runs"][0]["summary"]["command"] = "</title>" + MARKUP
    assert show(_page.page(data)).evaluate("document.title").startswith("</title>" + MARKUP)


def test_an_event_that_never_happened_and_an_empty_window_can_be_shown(show, studio):
    page = show(output_of(studio.record("../report/tiny.S").path))
    page.choose("#event", "PAPI_FP_OPS")
    assert page.texts(".frame") == ["all"] and "There were none" in page.texts("#lines")[0]
    assert page.problems == []
    page = show(output_of(studio.record("../report/tiny.S").path, "--length", 0))
    assert "No instruction ran" in page.texts("#intervals")[0]


def test_the_command_writes_the_same_bytes_in_another_process(text, stages):
    path = stages.path
    pinball("report", path, "-o", "page.html", cwd=path.parent, env={"TZ": "Asia/Tokyo"})
    assert (path.parent / "page.html").read_text() == text


def test_the_assets_are_ascii_and_cannot_end_their_element():
    for path in (Path(_page.__file__).parent / "assets").iterdir():
        content = path.read_text()
        assert content.isascii(), path
        assert path.suffix == ".html" or not re.search("</(script|style)|<!--", content), path


def test_worst_cases_are_drawn_when_asked_for(show, studio):
    task = studio.record(str(HERE.parent / "wcet" / "task.c"), cflags=("-static",))
    page = show(output_of(task.path, "--wcet", "step", "--wcet", "main"))
    [text] = page.texts("#wcet")
    assert "Trustworthy" in text and "pinball debug" in text and "no call of main" in text
    assert page.evaluate("document.querySelectorAll('#wcet svg').length") == 3
    assert page.on("#wcet .is-area.paint-band", "element.getBBox().width") > 0
