"""System calls and signals as text, in the notation of strace.

Each family's module has a row for each of its calls, which names the kind of every argument. All
constants are those of Linux on x86-64, whatever system reads the pinball.
"""

from replay.tracers._strace.decode import DecodedCall, Finished, describe_signal

__all__ = ["DecodedCall", "Finished", "describe_signal"]
