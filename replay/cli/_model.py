"""The option that adjusts the modelled processor."""

import argparse
import contextlib
import dataclasses
from typing import Any

from replay._costs._processor import Processor
from replay._errors import UsageError
from replay._text import suggestion

_BINARY_SUFFIXES = {"K": 10, "M": 20, "G": 30}


def add_model_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        action="append",
        default=[],
        metavar="KEY=VALUE,...",
        help="adjust the modelled processor, as in l1d=48K:12,l3=32M:16,mispredict_cycles=20",
    )


def _size(key: str, word: str) -> int:
    digits = word.upper().removesuffix("IB").removesuffix("B")
    shift = _BINARY_SUFFIXES.get(digits[-1:], 0)
    with contextlib.suppress(ValueError):
        return int(digits[:-1] if shift else digits) << shift
    raise UsageError(f"--model {key}: {word!r} is not a number such as 64, 32K or 8M")


def processor_of(arguments: argparse.Namespace) -> Processor:
    settings: dict[str, Any] = dataclasses.asdict(Processor())
    for item in filter(None, ",".join(arguments.model).split(",")):
        key, _, value = (part.strip() for part in item.partition("="))
        if key not in settings:
            raise UsageError(f"the model has no {key}\n{suggestion(key, settings)}")
        if isinstance(settings[key], tuple):
            size, has_ways, ways = value.partition(":")
            settings[key] = _size(key, size), _size(key, ways) if has_ways else settings[key][1]
        else:
            settings[key] = _size(key, value)
    return Processor(**settings)
