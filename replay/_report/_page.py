"""Puts the data, the style and the scripts into one file, which can load nothing else."""

import base64
import hashlib
import html
import json
from importlib.resources import files
from string import Template

from replay._report._figures import Data
from replay._report._sections import SECTIONS

_LONGEST_TITLE = 80


def _asset(name: str) -> str:
    return (files("replay._report") / "assets" / name).read_text(encoding="utf-8")


def _allowed(content: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(content.encode()).digest()).decode()}'"


def page(data: Data) -> str:
    """It is pure ASCII, so that no locale or pipe can change it."""
    names = "common", "chart", *SECTIONS, "main"
    script = "\n".join(['"use strict";', *(_asset(f"{name}.js") for name in names)])
    style = _asset("page.css")
    policy = (
        "default-src 'none'",
        f"script-src {_allowed(script)}",
        f"style-src {_allowed(style)}",
        "img-src data:",  # for the empty icon, without which a browser asks for one
        "base-uri 'none'",
        "form-action 'none'",
        "require-trusted-types-for 'script'",
    )
    runs = data["runs"]
    subject = runs[0]["summary"]["command"] if len(runs) == 1 else f"{len(runs):,} pinballs"
    title = html.escape(f"{subject[:_LONGEST_TITLE]} - pinball report")
    return Template(_asset("page.html")).substitute(
        policy="; ".join(policy),
        title=title.encode("ascii", "xmlcharrefreplace").decode(),
        style=style,
        script=script,
        # Only a < can end a script, or start a comment in it.
        data=json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"),
    )
