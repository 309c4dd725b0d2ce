"""The kernel's perf events, and the presets that they can stand for."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from replay._errors import UsageError
from replay.counters._component import Component, EventInfo, Meter, Target
from replay.counters._live import _perf_call, _perf_names
from replay.counters._live._files import WHOLE_MACHINE, in_order, text_of
from replay.counters._live._perf_call import ANY, KERNEL_ONLY, USER_ONLY, Flag
from replay.counters._live._perf_meter import PerfMeter
from replay.counters._live._perf_names import Encoding

PRESETS = {
    "PAPI_TOT_INS": "instructions",
    "PAPI_TOT_CYC": "cycles",
    "PAPI_REF_CYC": "ref-cycles",
    "PAPI_RES_STL": "stalled-cycles-backend",
    "PAPI_BR_INS": "branches",
    "PAPI_BR_MSP": "branch-misses",
    "PAPI_L1_DCM": "L1-dcache-load-misses",
    "PAPI_L1_STM": "L1-dcache-store-misses",
    "PAPI_L1_ICM": "L1-icache-load-misses",
    "PAPI_L3_LDM": "LLC-load-misses",
    "PAPI_L3_STM": "LLC-store-misses",
    "PAPI_TLB_DM": "dTLB-load-misses",
    "PAPI_TLB_IM": "iTLB-load-misses",
}
# On AMD these count all data accesses, and level 2.
_INTEL_PRESETS = {
    "PAPI_LD_INS": "L1-dcache-loads",
    "PAPI_SR_INS": "L1-dcache-stores",
    "PAPI_L3_TCA": "cache-references",
    "PAPI_L3_TCM": "cache-misses",
}
_MODES = {"u": USER_ONLY, "k": KERNEL_ONLY}
_USE_A_REPLAY = "use `pinball record`, then `pinball counters FILE`"
_NO_COUNTERS = f"this machine has no hardware counters; {_USE_A_REPLAY}"
_NO_TRACEFS = (
    f"cannot read {_perf_names.TRACEPOINTS}; "
    "run as root, after `mount -t tracefs nodev /sys/kernel/tracing`"
)
_USER_MODE = "in user mode only; the kernel's share needs root or kernel.perf_event_paranoid=1"


def _in_mode(event: Encoding, mode: Flag) -> Encoding:
    return event._replace(variants=tuple(variant.plus(mode) for variant in event.variants))


def _refusal(event: Encoding) -> OSError | None:
    place = (ANY, event.cpus[0]) if event.cpus else (0, ANY)
    try:
        for variant in event.variants:
            os.close(_perf_call.open_event(variant.plus(Flag.DISABLED), *place))
    except OSError as error:
        return error
    return None


class Perf(Component):
    name = "perf"

    def __init__(self, units: Path = _perf_names.UNITS) -> None:
        self._units = units
        with open("/proc/cpuinfo") as processors:
            is_intel = "GenuineIntel" in processors.read(200)
        self._presets = PRESETS | (_INTEL_PRESETS if is_intel else {})

    def events(self) -> list[EventInfo]:
        names = [names[0] for names, _ in _perf_names.generic_events(self._units)]
        names += _perf_names.unit_event_names(self._units)
        events = []
        for name in (*self._presets, *(f"perf::{name}" for name in names)):
            try:
                events.append(self.find(name))
            except UsageError as error:  # its definition has a term that is newer than this code
                events.append(EventInfo(name, "events", "", str(error).partition("\n")[0]))
        return [event for event in events if event]

    def find(self, name: str) -> EventInfo | None:
        found = self._resolve(name)
        if found:
            return found[0]
        may_be_tracepoint = re.fullmatch(r"perf::\w+:\w{4,}", name)  # longer than a modifier
        if may_be_tracepoint and not in_order(_perf_names.TRACEPOINTS, r".*"):
            return EventInfo(name, "events", "A tracepoint", _NO_TRACEFS)
        return None

    def open(self, names: Sequence[str], target: Target) -> Meter:
        return PerfMeter([found[1] for found in map(self._resolve, names) if found], target)

    def _resolve(self, name: str) -> tuple[EventInfo, Encoding] | None:
        preset = self._presets.get(name)
        native = f"perf::{preset}:u" if preset else name  # user mode, as in PAPI and in a replay
        match = re.fullmatch(r"perf:::?(.+?)(?:(?::|(?<=/))(u|k|uk|ku))?", native)
        event = _perf_names.encode(match[1], self._units) if match else None
        if not (match and event):
            return None
        event, problem, note = self._permitted(event, match[2])
        if preset:
            note = f"counted as {native}"
            problem = problem and problem.partition(";")[0] + f"; {_USE_A_REPLAY}"
        return EventInfo(name, event.unit, event.description, problem, note=note), event

    def _permitted(
        self, event: Encoding, mode: str | None
    ) -> tuple[Encoding, str | None, str | None]:
        """As much of the event as may be counted, or why nothing may; and a note on it."""
        note = WHOLE_MACHINE if event.cpus else None
        if event.is_clock and mode in _MODES:
            return event, "a clock cannot tell the modes apart; leave out the modifier", None
        if event.in_kernel and mode == "u":
            return event, "it happens only in the kernel; leave out :u", None
        event = _in_mode(event, USER_ONLY if event.is_clock else _MODES.get(mode or "", Flag.NONE))
        error = _refusal(event)
        needed = 0 if event.cpus else 2 if event.variants[0].flags & Flag.EXCLUDE_KERNEL else 1
        if isinstance(error, PermissionError) and needed == 1 and not (mode or event.in_kernel):
            in_user_mode = _in_mode(event, USER_ONLY)
            second = _refusal(in_user_mode)
            if not second:
                return in_user_mode, None, _USER_MODE
            if isinstance(second, FileNotFoundError | PermissionError):
                error, needed = second, 2
        if error and event.is_hardware and not self._has_counters():
            return event, _NO_COUNTERS, None
        return event, _perf_call.why_refused(error, needed) if error else None, note

    def _has_counters(self) -> bool:
        return any(text_of(unit / "type") for unit in in_order(self._units, r"cpu(_\w+)?"))
