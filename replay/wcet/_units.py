"""Units, as people write them in headings and cells."""

import re
import unicodedata

POWERS = {"ps": -12, "ns": -9, "µs": -6, "ms": -3, "s": 0}
_PREFIXES = {"ps": "p|pico", "ns": "n|nano", "µs": "u|µ|μ|micro", "ms": "m|milli", "s": ""}
_SPELLINGS = {
    **{unit: f"({prefix})(s|secs?|seconds?)" for unit, prefix in _PREFIXES.items()},
    "cycles": "cycles?|cyc|clk|clocks|zyklen|takte",
    "ticks": "ticks?",
    "instructions": "instructions?|insns?|instrs?",
}
_BRACKETED = re.compile(r"(.*?)\s*[(\[]([^()\[\]]*)[)\]]\s*")
_LAST_WORD = re.compile(r"(?:(.*?)(?:[ _,/-]+(?:in )?|(?<=[a-z])(?=[A-Z])))??([^\W\d_]+)\.?")


def unit_of(word: str) -> str | None:
    word = word.strip().lower()
    return next((unit for unit, each in _SPELLINGS.items() if re.fullmatch(each, word)), None)


def split_heading(heading: str) -> tuple[str, str | None]:
    """`Time (ms)`, `time_ms` and `timeMs` give `time` and `ms`."""
    name, unit = unicodedata.normalize("NFKC", heading).strip(), None
    if found := _BRACKETED.fullmatch(name):
        name, unit = found[1], unit_of(found[2].removeprefix("in ")) or found[2].strip()
    elif (found := _LAST_WORD.fullmatch(name)) and (unit := unit_of(found[2])):
        name = found[1] or name
    return " ".join(name.replace("_", " ").casefold().split()), unit or None
