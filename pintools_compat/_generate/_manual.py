"""The page of the manual that lists the calls."""

from pathlib import Path

from pintools_compat._api import TOPICS, constants
from pintools_compat._api.call import Call
from pintools_compat._api.refusals import REFUSALS
from pintools_compat._generate._common import NOTICE

_INTRODUCTION = f"""\
# Calls for Pin tools

<!-- {NOTICE} -->

All that `pin.H` and `pintools_compat.pin` offer, and [what they refuse](#refused). The two have the
same names and meanings, but for the differences in the tables.
"""

_KNOBS_AND_HEADERS = Path(__file__).with_name("knobs_and_headers.md")


def _row(call: Call) -> str:
    parameters = ", ".join(each.name for each in call.parameters)
    shown = call.name if call.service == "alias" else f"{call.name}({parameters})"
    result = call.result.removeprefix("const ").removesuffix(" &")
    note = "C++ only." if call.in_python is None else call.in_python and f"Python: {call.in_python}"
    is_void = result in ("", "VOID", "PIN_CALLBACK")
    return f"| `{shown}` | {'' if is_void else f'`{result}`'} | {f'{call.doc} {note}'.strip()} |"


def _quoted(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _arguments() -> list[str]:
    kinds = {f"IARG_{name}": len(further) for name, further in constants.FURTHER_ARGUMENTS.items()}
    del kinds["IARG_INVALID"]
    return [
        "## Arguments of analysis functions\n\n| Values that follow | Kinds |\n|-|-|",
        *(f"| {n} | {_quoted([kind for kind in kinds if kinds[kind] == n])} |" for n in range(3)),
        "\n`IARG_REG_REFERENCE` and `IARG_RETURN_REGS` take only a tool register, and a context is"
        "\nread-only. In Python, `IARG_PTR` passes any object, `IARG_REG_CONST_REFERENCE` gives"
        "\n`bytes`, and `IARG_REG_REFERENCE` gives a pointer whose `[0]` is the value.\n",
    ]


def page() -> str:
    lines = [_INTRODUCTION]
    for topic in TOPICS:
        lines += [f"## {topic.title}\n\n| Call | Result | Meaning |\n|-|-|-|"]
        lines += [*map(_row, topic.calls), ""]
    lines += [*_arguments(), _KNOBS_AND_HEADERS.read_text()]
    lines += [
        "## Refused\n\nThese fail when a C++ tool is built, and when a Python tool uses them.\n",
        "| Names | Each of them | Instead |\n|-|-|-|",
        *(
            f"| {_quoted(each.names.split())} | {each.reason} | {each.alternative} |"
            for each in REFUSALS
        ),
    ]
    return "\n".join([*lines, ""])
