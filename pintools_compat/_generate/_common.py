"""What the generators share."""

import textwrap
from collections.abc import Iterable

from pintools_compat._api import CALLS, opcodes, registers
from pintools_compat._api.call import Call
from pintools_compat._api.constants import Enumeration

NOTICE = "Written by `python -m pintools_compat._generate`. Edit pintools_compat/_api/ instead."

REGISTERS = Enumeration(
    "REG",
    "REG_",
    {
        **registers.NUMBERS,
        **{name: registers.NUMBERS[same] for name, same in registers.OTHER_NAMES.items()},
    },
)


def xed_enumerations() -> list[Enumeration]:
    return [opcodes.classes(), opcodes.CATEGORIES, opcodes.EXTENSIONS]


def filled(items: Iterable[str], ending: str = "") -> str:
    """As many to a line as fit, with commas."""
    text = " ".join(item.replace(" ", "\0") + "," for item in items)
    lines = textwrap.wrap(text, 94, break_long_words=False, break_on_hyphens=False)
    return f"{ending}\n".join("    " + line.replace("\0", " ") for line in lines)


def resolved(call: Call) -> Call:
    """An alias as a formula, with the signature of its original."""
    if call.service != "alias":
        return call
    original = CALLS[call.detail]
    arguments = ", ".join(parameter.name for parameter in original.parameters)
    detail = f"{original.name}({arguments})"
    return original._replace(name=call.name, doc=call.doc, service="formula", detail=detail)


def question_arguments(call: Call) -> tuple[list[str], list[str]]:
    """The names of the numbers, and of the text if there is one."""
    texts = [each.name for each in call.parameters if "string" in each.type]
    return [each.name for each in call.parameters if each.name not in texts], texts
