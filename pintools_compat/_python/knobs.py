"""The options of a tool."""

import sys
import typing
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, ClassVar, Generic, TypeVar

from pintools_compat import _constants
from pintools_compat._python import text
from pintools_compat._python._library import refuse

__all__ = ["KNOB", "KNOB_BASE", "KNOB_COMMENT", "PIN_Init"]

_T = TypeVar("_T")
_TRUTH = {
    **dict.fromkeys(("1", "true", "TRUE", "True"), True),
    **dict.fromkeys(("0", "false", "FALSE", "False"), False),
}


def _integer(word: str) -> int:
    return int(word, 16 if "x" in word.lower() else 10)


_PARSERS: dict[type, Callable[[str], Any]] = {bool: _TRUTH.__getitem__, int: _integer}


class KNOB_BASE:
    _all: ClassVar[list["KNOB_BASE"]] = []

    def __init__(self, mode: int, family: str, name: str, default: object, purpose: str) -> None:
        self._mode, self._family, self._name = mode, family, name
        self._default, self._purpose = default, purpose
        self._words: list[str] = []
        self._all.append(self)

    def Name(self) -> str:
        return self._name

    def Family(self) -> str:
        return self._family

    def Mode(self) -> int:
        return self._mode

    def Cmd(self) -> str:
        return f"-{self._name}"

    def SetByUser(self) -> bool:
        return bool(self._words)

    @classmethod
    def StringKnobSummary(cls) -> str:
        return "".join(
            f"{knob.Cmd()}  [default {knob._default}]\n\t{knob._purpose}\n"
            if isinstance(knob, KNOB)
            else f"\n{knob._purpose}\n\n"
            for knob in cls._all
        )


class KNOB_COMMENT(KNOB_BASE):
    def __init__(self, family: str, purpose: str) -> None:
        super().__init__(_constants.KNOB_MODE_COMMENT, family, "", "", purpose)


class KNOB(KNOB_BASE, Generic[_T]):
    """`KNOB[int](mode, family, name, default, purpose)`. Without a type, it has its default's."""

    @cached_property
    def _type(self) -> Any:
        # Python notes the subscript only after __init__.
        subscript = typing.get_args(getattr(self, "__orig_class__", None))
        return subscript[0] if subscript else type(self._default)

    def _parse(self, word: str) -> Any:
        return _PARSERS.get(self._type, self._type)(word)

    @cached_property
    def _values(self) -> list[Any]:
        """The default, until a value is given."""
        if not isinstance(self._default, str):
            return [self._default]
        return [self._parse(self._default) if self._default else self._type()]

    def Value(self, n: int = 0) -> _T:
        value: _T = self._values[n]
        return value

    def ValueString(self, n: int = 0) -> str:
        if self._mode == _constants.KNOB_MODE_ACCUMULATE:
            return str(self.Value())
        return self._words[n] if self._words else str(self._default)

    def NumberOfValues(self) -> int:
        return len(self._words) if self._mode == _constants.KNOB_MODE_APPEND else 1

    def __bool__(self) -> bool:
        return bool(self.Value())

    def AddValue(self, word: str) -> None:
        if fault := self._take(word):
            refuse(fault)

    def _take(self, word: str) -> str | None:
        """Returns what is wrong with the value, if anything."""
        try:
            value = self._parse(word)
        except (KeyError, ValueError):
            return f"the knob {self.Cmd()} cannot be {word}"
        if self._mode == _constants.KNOB_MODE_WRITEONCE and self._words and value != self.Value():
            return f"the knob {self.Cmd()} is given as both {self._words[0]} and {word}"
        if self._mode == _constants.KNOB_MODE_ACCUMULATE:
            value = self._type(self.Value() + value)
        earlier = len(self._words) * (self._mode == _constants.KNOB_MODE_APPEND)
        self._values[earlier:], self._words[earlier:] = [value], [word]
        return None


def _read_one(words: list[str], knobs: dict[str, KNOB[Any]]) -> str | None:
    word = words.pop(0)
    knob = knobs.get(word)
    if knob is not None and knob._type is bool:
        return knob._take(words.pop(0) if words and words[0] in _TRUTH else "1")
    if knob is None and word != "-logfile":
        return f"the tool has no knob {word}"
    if not words:
        return f"the knob {word} needs a value"
    if knob is None:
        text.log_path = words.pop(0)
        return None
    return knob._take(words.pop(0))


def PIN_Init(argc: int | Sequence[str] = 0, argv: Sequence[str] = ()) -> bool:
    """Reads the knobs. True if they are wrong, or help was asked for."""
    knobs: dict[str, KNOB[Any]] = {}
    for knob in KNOB_BASE._all:
        if isinstance(knob, KNOB) and knobs.setdefault(knob.Cmd(), knob) is not knob:
            refuse(f"the tool has two knobs {knob.Cmd()}\nrename one of them")
    words = [*(argv or sys.argv if isinstance(argc, int) else argc), "--"]
    words = words[3 : words.index("--")]
    while words:
        if words[0] in ("-h", "-help", "--help") and words[0] not in knobs:
            return True
        if fault := _read_one(words, knobs):
            print(f"pinball: {fault}", file=sys.stderr)
            return True
    return False
