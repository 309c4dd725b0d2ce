"""What the emulator says of that which it cannot run."""

from pinballs import DamagedError, PinballError
from replay._diagnosis import USE_NATIVE
from replay._emulator._instructions import Fetched, features_of


def broken_into() -> DamagedError:
    return DamagedError("its program has broken into the emulator's code cache")


def missing_state() -> PinballError:
    return PinballError(
        "the program uses AVX or AVX-512 registers, which the emulator lacks\n" + USE_NATIVE
    )


def explain(item: Fetched, is_inexact: bool) -> str:
    if is_inexact:
        return f"the emulator cannot give the exact result of {item.mnemonic}\n{USE_NATIVE}"
    return (
        f"the emulator lacks {item.mnemonic} ({', '.join(features_of(item.decoded))})\n"
        f"build the program for x86-64-v2 and record it with --cpu x86-64-v2, or {USE_NATIVE}"
    )
