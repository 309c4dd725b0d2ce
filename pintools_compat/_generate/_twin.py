"""The generated modules."""

import re

from pintools_compat._api import TOPICS
from pintools_compat._api import constants as described
from pintools_compat._api.call import Call
from pintools_compat._api.constants import Enumeration
from pintools_compat._api.refusals import REFUSALS
from pintools_compat._generate import _common
from pintools_compat._generate._common import filled

_HEAD = f"# {_common.NOTICE}\n# ruff: noqa\n# fmt: off"
_TYPES = {"VOID": "None", "BOOL": "bool", "string": "str", "PIN_CALLBACK": "None"}
_OPAQUE = {"VOID *": "_Any", "AFUNPTR": "AFUNPTR"}
_HANDLES = "INS", "BBL", "TRACE", "RTN", "SEC", "IMG", "SYM"
_OBJECTS = "CONTEXT", "PIN_LOCK", "PIN_MUTEX", "PIN_RWMUTEX", "PIN_SEMAPHORE"
_SIGNED = {"INT32": "_signed32", "ADDRDELTA": "_signed64"}
_INTRODUCTION = '''\
"""Pin's interface, for tools that are written in Python.

    from pintools_compat.pin import *

Names and meanings are those of pin.H. docs/pintool-calls.md lists them, with the few differences.
"""
'''
_IMPORTS = """
from typing import Any as _Any, Callable as _Callable

from pintools_compat._constants import *
from pintools_compat._python._callbacks import add_callback as _add_callback, insert as _insert
from pintools_compat._python._library import Refused as _Refused, library as _library
from pintools_compat._python._library import ask as _ask, ask_text as _ask_text
from pintools_compat._python._library import fact as _fact, fact_length as _fact_length
from pintools_compat._python._library import signed32 as _signed32, signed64 as _signed64
from pintools_compat._python.helpers import *
from pintools_compat._python.knobs import *
from pintools_compat._python.text import *
from pintools_compat._python.threads import *
from pintools_compat._python.types import *
"""


def _enumeration(enumeration: Enumeration) -> list[str]:
    names = {enumeration.prefix + name: value for name, value in enumeration.values.items()}
    counted = [name for number, (name, value) in enumerate(names.items()) if value == number]
    rest = [name for name in names if name not in set(counted)]
    lines = [] if enumeration.type.startswith("xed") else [f"{enumeration.type} = int"]
    if counted:
        lines.append(f"(\n{filled(counted)}\n) = range({len(counted)})")
    if rest:
        lines.append(f"(\n{filled(rest)}\n) = (\n{filled(str(names[name]) for name in rest)}\n)")
    return lines


def constants() -> str:
    enumerations = [
        *described.SHARED_WITH_LIBRARY,
        *described.OF_TOOLS,
        _common.REGISTERS,
        *_common.xed_enumerations(),
    ]
    lines = ['"""The constants of pin.H."""', "", _HEAD]
    lines += [line for each in enumerations for line in _enumeration(each)]
    lines += [f"{name} = {value}" for name, (_, value) in described.LIMITS.items()]
    return "\n".join([*lines, ""])


def _type(written: str) -> str:
    name = re.sub(r"const |[ &*]", "", written)
    if name in _HANDLES or name in _OBJECTS or name in described.CALLBACK_TYPES:
        return name
    return _OPAQUE.get(written) or _TYPES.get(name, "int")


def _expression(call: Call) -> str:
    names = [parameter.name for parameter in call.parameters]
    if call.service == "native":
        return f"_library.{call.name}({', '.join(names)})"
    if call.service == "fact":
        return f'_fact("{call.name}", {", ".join(names)})'
    if call.service == "length":
        return f'_fact_length("{call.detail}", {names[0]})'
    if call.service == "callback":
        return f'_add_callback("{call.detail}", "{call.parameters[0].type}", {", ".join(names)})'
    if call.service == "insert":
        return f'_insert("{call.name}", {", ".join(names[:3])}, arguments)'
    if call.service == "answer":
        numbers, texts = _common.question_arguments(call)
        arguments = [f'"{call.name}"', *numbers, *(f"text={name}" for name in texts)]
        return f"{'_ask_text' if 'string' in call.result else '_ask'}({', '.join(arguments)})"
    return call.detail


def _definition(call: Call) -> str:
    parameters = [
        "*arguments: _Any" if name == "..." else f"{name}: {_type(type)}{' = None' * bool(default)}"
        for type, name, default in call.parameters
    ]
    result, expression = _type(call.result), _expression(call)
    if result == "bool" or result in _HANDLES:
        expression = f"{result}({expression})"
    elif call.result in _SIGNED:
        expression = f"{_SIGNED[call.result]}({expression})"
    body = f"; {'return ' * (result != 'None')}{expression}" if expression else ""
    return f'def {call.name}({", ".join(parameters)}) -> {result}: "{call.doc}"{body}'


def calls() -> str:
    lines = [_INTRODUCTION, _HEAD, _IMPORTS]
    for name, types in described.CALLBACK_TYPES.items():
        lines.append(f"{name} = _Callable[[{', '.join([*map(_type, types), '_Any'])}], object]")
    for topic in TOPICS:
        definitions = [
            f"{call.name} = {call.detail}" if call.service == "alias" else _definition(call)
            for call in topic.calls
            if call.service != "helper"
        ]
        lines += [f"\n# {topic.title}", *definitions] if definitions else []
    lines.append("\n# What a replay cannot allow")
    names = [name for refusal in REFUSALS for name in refusal.names.split()]
    lines += [f'{name} = _Refused("{name}")' for name in names]
    return "\n".join([*lines, ""])
