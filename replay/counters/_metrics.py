"""Derived metrics: arithmetic on events."""

import ast
import math
import operator
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from replay._errors import UsageError
from replay.counters._live import split_names
from replay.counters._values import Kind, Value, Values

Names = str | Iterable[str]
"""Events and metrics. A string can hold several, with commas between them."""


class BuiltIn(NamedTuple):
    expression: str
    unit: str
    description: str


def _rate(part: str, whole: str, description: str) -> BuiltIn:
    return BuiltIn(f"100 * PAPI_{part} / PAPI_{whole}", "%", description)


def _mpki(event: str, what: str) -> BuiltIn:
    return BuiltIn(
        f"1000 * PAPI_{event} / PAPI_TOT_INS",
        "per 1000 instructions",
        f"{what} for each thousand instructions",
    )


BUILT_IN = {
    "IPC": BuiltIn("PAPI_TOT_INS / PAPI_TOT_CYC", "per cycle", "Instructions for each cycle"),
    "CPI": BuiltIn("PAPI_TOT_CYC / PAPI_TOT_INS", "per instruction", "Cycles for each instruction"),
    "STALL_RATE": _rate("RES_STL", "TOT_CYC", "Share of cycles spent waiting"),
    "L1_MISS_RATE": _rate("L1_DCM", "L1_DCA", "Share of data accesses that miss level 1"),
    "L2_MISS_RATE": _rate("L2_TCM", "L2_TCA", "Share of level 2 accesses that miss"),
    "L3_MISS_RATE": _rate("L3_TCM", "L3_TCA", "Share of level 3 accesses that miss"),
    "TLB_MISS_RATE": _rate("TLB_DM", "L1_DCA", "Share of data accesses that miss the TLB"),
    "MISPREDICT_RATE": _rate("BR_MSP", "BR_CN", "Share of conditional branches mispredicted"),
    "L1_MPKI": _mpki("L1_DCM", "Level 1 data misses"),
    "L2_MPKI": _mpki("L2_TCM", "Level 2 misses"),
    "L3_MPKI": _mpki("L3_TCM", "Level 3 misses"),
    "TLB_MPKI": _mpki("TLB_DM", "Data TLB misses"),
    "BRANCH_MPKI": _mpki("BR_MSP", "Mispredicted conditional branches"),
}

_DEFINITION = re.compile(r"([A-Za-z_]\w*)\s*=(.*)", re.DOTALL)
_OPERAND = re.compile(r"\{([^{}]+)\}|(?<![\w.])([A-Za-z_]\w*(?:::[\w:.-]+)?)")
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.USub: operator.neg,
}
_LONGEST_EXPRESSION = 200  # in nodes, which bounds the recursion
_STRONGEST_FIRST: tuple[Kind, ...] = ("exact", "measured", "modelled")


def weakest(kinds: Iterable[Kind]) -> Kind:
    return max(kinds, key=_STRONGEST_FIRST.index)


def _is_allowed(node: ast.AST) -> bool:
    if isinstance(node, ast.Constant):
        return type(node.value) in (int, float)
    return isinstance(node, (ast.BinOp, ast.UnaryOp, ast.Name, ast.Load, *_OPERATORS))


class Metric:
    def __init__(self, name: str, expression: str, unit: str | None = None) -> None:
        self._unit = unit
        self._operands: dict[str, str] = {}
        try:
            self._tree = ast.parse(
                _OPERAND.sub(self._stand_in, expression).strip(), mode="eval"
            ).body
            nodes = list(ast.walk(self._tree))
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            nodes = []
        used = {node.id for node in nodes if isinstance(node, ast.Name)}
        if not (used and used == self._operands.keys() and all(map(_is_allowed, nodes))):
            raise UsageError(
                f"cannot understand the metric {name}={expression}\n"
                "use events, numbers, + - * / and parentheses, as in LOADS=PAPI_LD_INS/PAPI_TOT_INS"
            )
        if sum(isinstance(node, ast.expr) for node in nodes) > _LONGEST_EXPRESSION:
            raise UsageError(f"the metric {name} is too long\nsplit it into several metrics")
        self._is_sum = not any(isinstance(node, ast.Mult | ast.Div) for node in nodes)
        self.parts = list(dict.fromkeys(self._operands.values()))

    def _stand_in(self, match: re.Match[str]) -> str:
        key = f"_{len(self._operands)}"
        self._operands[key] = match[1] or match[2]
        return f" {key} "

    def _compute(self, node: Any, values: Mapping[str, Value]) -> Any:
        if isinstance(node, ast.Constant):
            return node.value
        if isinstance(node, ast.Name):
            return values[self._operands[node.id]].value
        operands = (node.left, node.right) if isinstance(node, ast.BinOp) else (node.operand,)
        return _OPERATORS[type(node.op)](*(self._compute(each, values) for each in operands))

    def evaluate(self, values: Mapping[str, Value], is_preview: bool) -> Value:
        parts = [values[name] for name in self.parts]
        units, kind = {part.unit for part in parts}, weakest(part.kind for part in parts)
        unit = self._unit or (units.pop() if self._is_sum and len(units) == 1 else "")
        for name in (each for each in self.parts if values[each].value is None):
            return Value(None, unit, kind, f"it needs {name}: {values[name].reason}")
        try:
            result = 0 if is_preview else self._compute(self._tree, values)
            if not math.isfinite(result):
                raise OverflowError
        except ZeroDivisionError:
            return Value(None, unit, kind, "it divides by zero")
        except OverflowError:
            return Value(None, unit, kind, "it is too large")
        note = next((part.note for part in parts if part.note), None)
        return Value(result, unit, kind, None, note, min(part.coverage for part in parts))


def split(names: Names) -> list[str]:
    items = []
    for text in [names] if isinstance(names, str) else names:
        guarded = re.sub(r"\{[^{}]*\}", lambda match: match[0].replace(",", "\0"), text)
        items += [item.replace("\0", ",") for item in split_names(guarded)]
    return items


class Selection:
    """What was asked for, and the plain events that it takes."""

    def __init__(self, names: Names) -> None:
        self.names: list[str] = []
        self.events: list[str] = []
        self._metrics: dict[str, Metric] = {}
        for item in dict.fromkeys(split(names)):
            if definition := _DEFINITION.fullmatch(item):
                item = definition[1]
                self._define(item, definition[2])
            else:
                self._need(item)
            if item not in self.names:
                self.names.append(item)
        if not self.names:
            raise UsageError("no event is named\n`pinball counters --list` shows all events")

    def _define(self, name: str, expression: str) -> None:
        metric = Metric(name, expression)
        for part in metric.parts:
            self._need(part)
        if name.startswith("PAPI_") or name in (*BUILT_IN, *self._metrics):
            raise UsageError(f"the name {name} is taken\ngive the metric another")
        if name in self.events:
            raise UsageError(f"{name} is used before it is defined\nput its definition first")
        self._metrics[name] = metric

    def _need(self, name: str) -> None:
        if name in self._metrics or name in self.events:
            return
        if name not in BUILT_IN:
            self.events.append(name)
            return
        self._metrics[name] = Metric(name, *BUILT_IN[name][:2])
        for part in self._metrics[name].parts:
            self._need(part)

    def evaluate(self, events: Mapping[str, Value], *, is_preview: bool = False) -> Values:
        """A preview computes nothing, and shows only units, kinds and what is unavailable."""
        values = dict(events)
        for name, metric in self._metrics.items():
            values[name] = metric.evaluate(values, is_preview)
        return {name: values[name] for name in self.names}
