"""What the engine tells a tool's library about images, instructions and registers."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import replay


class RefusedError(Exception):
    """The tool has asked for something wrong. The text names the call, and the alternative."""


class RegisterPlace(NamedTuple):
    kind: Literal["general", "tool", "vector", "constant"]
    number: int
    """An index into `replay.Registers`, the tool register from 0, or the constant's value."""
    offset: int
    size: int
    """In bytes."""


def register_place(register: int) -> RegisterPlace:
    """For a "vector", which is any register in the xsave area, only the size counts."""
    raise NotImplementedError


def vector_register(register: int, components: dict[int, bytes]) -> bytes:
    """`components` are those of a `VectorState` step."""
    raise NotImplementedError


def tool_register(number: int) -> int:
    """The REG of one of the 32 tool registers."""
    raise NotImplementedError


def fact(name: str, code: bytes) -> Sequence[int]:
    raise NotImplementedError


class Answers:
    def load(self, image: replay.Image) -> int:
        """Returns its IMG. The first that is loaded while there is none is the executable."""
        raise NotImplementedError

    def unload(self, handle: int) -> None:
        raise NotImplementedError

    def routines(self, handle: int) -> Sequence[int]:
        raise NotImplementedError

    def routine_at(self, address: int) -> tuple[int, int, int]:
        """The RTN, or 0, and the start and end of the range for which that is the answer."""
        raise NotImplementedError

    def routine_extent(self, handle: int) -> tuple[int, int]:
        """The start and end of its code."""
        raise NotImplementedError

    def code(self, address: int, size: int) -> bytes:
        """From an image's file, as far as it holds that; nothing for other memory."""
        raise NotImplementedError

    def answer(self, name: str, first: int, second: int, text: bytes) -> int | str:
        raise NotImplementedError
