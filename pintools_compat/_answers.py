"""What the engine tells a tool's library about images, instructions and registers."""

from pintools_compat._inspection.answers import Answers
from pintools_compat._inspection.facts import fact
from pintools_compat._inspection.refusal import RefusedError
from pintools_compat._inspection.register_places import (
    RegisterPlace,
    register_place,
    tool_register,
    vector_register,
)

__all__ = [
    "Answers",
    "RefusedError",
    "RegisterPlace",
    "fact",
    "register_place",
    "tool_register",
    "vector_register",
]
