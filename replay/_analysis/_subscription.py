"""What one plugin wants to see."""

import math
import re
from collections.abc import Callable, Iterable
from types import CodeType, FunctionType
from typing import TYPE_CHECKING

from pinballs import PinballError
from replay._diagnosis import USE_NATIVE
from replay._errors import UsageError
from replay._guide import Guide
from replay._images import Image
from replay._machine import Probe
from replay._plugin import Plugin, Scope
from replay._text import suggestion

if TYPE_CHECKING:
    from replay._costs._demand import Demand

Hook = Callable[..., object]
Edges = tuple[int, ...]
"""The starts and ends of disjoint ranges of code, in order."""

_HOOKS = [name for name in vars(Plugin) if name.startswith("on_")]
_PROBES = {
    "on_blocks": Probe.RUNS | Probe.BLOCKS,
    "on_instructions": Probe.RUNS,
    "on_memory": Probe.RUNS | Probe.ADDRESSES,
    "on_branches": Probe.RUNS | Probe.OUTCOMES,
    "on_calls": Probe.CALLS,
    "on_call_tree": Probe.CALLS,
    "on_block_counts": Probe.COUNTS,
}
_GUIDED = Probe.GUIDED | Probe.RUNS | Probe.OUTCOMES | Probe.PREDICATES | Probe.BLOCKS
_BATCH_HOOKS = {"on_blocks", "on_instructions", "on_memory", "on_branches", "on_calls"}
_METERED_HOOKS = {"on_costs", "on_samples", "on_fetch_samples", "on_call_tree"}
# With only these, a machine can run many turns of its threads at once.
_PATIENT_HOOKS = {
    *("on_slice", "on_signal", "on_process_start", "on_exec", "on_process_end"),
    *("on_warmup_end", "on_finish"),
}


def _names_in_use(plugin: Plugin) -> set[str]:
    """Those that its own code mentions, or that its triggers call."""
    methods = (each for cls in type(plugin).__mro__ for each in vars(cls).values())
    codes = [each.__code__ for each in methods if isinstance(each, FunctionType)]
    names = {getattr(trigger._hook, "__name__", "") for trigger in plugin._pinball_triggers}
    while codes:
        code = codes.pop()
        names.update(code.co_names)
        codes += [each for each in code.co_consts if isinstance(each, CodeType)]
    return names


def _check(plugin: object) -> None:
    if not isinstance(plugin, Plugin):
        raise UsageError("plugins must be instances of subclasses of replay.Plugin")
    owner = type(plugin).__name__
    # A hook with a wrong name would silently never be called.
    unknown = {name for name in dir(type(plugin)) if name.startswith("on_")} - set(_HOOKS)
    for name in sorted(unknown and unknown - _names_in_use(plugin)):
        raise UsageError(f"{owner} defines {name}, which is no hook\n{suggestion(name, _HOOKS)}")
    if not isinstance(plugin.scope, Scope):
        raise UsageError(f"the attribute scope of {owner} must be a replay.Scope")


def merged_edges(ranges: Iterable[tuple[int, int]]) -> Edges:
    edges: list[int] = []
    for start, end in sorted(ranges):
        if edges and start <= edges[-1]:
            edges[-1] = max(edges[-1], end)
        elif start < end:
            edges += start, end
    return tuple(edges)


class Subscription:
    def __init__(self, plugin: Plugin, only: int | None) -> None:
        """`only` is the one process of the replay that is shown, if there is such a one."""
        _check(plugin)
        self.plugin, self.scope = plugin, plugin.scope
        self._only = only
        self.is_muted = False
        """It then has no probes, as if outside its window."""
        self.name = type(plugin).__name__
        self.hooks: dict[str, Hook] = {
            name: hook
            for name in _HOOKS
            if getattr(hook := getattr(plugin, name), "__func__", hook) is not vars(Plugin)[name]
        }
        self.start = int(self.scope.start)
        self.end = math.inf if self.scope.length is None else self.start + int(self.scope.length)
        self.probes = 0
        for name in self.hooks:
            self.probes |= _PROBES.get(name, 0)
        self.guide = plugin if isinstance(plugin, Guide) else None
        self.probes |= _GUIDED if self.guide else 0
        self.call_values = bool(plugin.call_values) and "on_calls" in self.hooks
        self.probes |= Probe.CALL_VALUES * self.call_values
        self.batch_hooks = [name for name in self.hooks if name in _BATCH_HOOKS]
        self.wants_syscalls = bool(self.hooks.keys() & {"on_syscall", "on_syscall_entry"})
        self.demand: Demand | None = None
        if self.hooks.keys() & _METERED_HOOKS:
            from replay._costs import _demand  # which needs NumPy

            self.demand = _demand.Demand(plugin, self.hooks.keys())
            self.probes |= self.demand.probes
        self.is_charged = bool(self.demand and self.demand.transfers)
        """Whether it counts what system calls move."""
        self.limits_code = self.scope.image is not None or self.scope.function is not None
        self.needs_lockstep = self.limits_code or not self.hooks.keys() <= _PATIENT_HOOKS
        if self.limits_code and not (
            self.probes or self.wants_syscalls or "on_signal" in self.hooks
        ):
            raise UsageError(
                f"{self.name} cannot be limited to an image or a function\n"
                "that limits only batches, counts, system calls and signals, and it asks for none"
            )
        self.interval = plugin.interval
        has_intervals = self.hooks.keys() & {"on_block_counts", "on_costs"}
        if has_intervals and not (type(self.interval) is int and self.interval > 0):
            raise UsageError(f"the interval of {self.name} must be a whole number above 0")

    def check_emulated(self) -> None:
        if hooks := sorted(self.hooks.keys() & _METERED_HOOKS):
            raise PinballError(
                f"the emulator has no costs, samples or call trees ({', '.join(hooks)})\n"
                + USE_NATIVE
            )

    def interval_end(self, position: int) -> int:
        return position + self.interval - (position - self.start) % self.interval

    def sees_process(self, pid: int) -> bool:
        return self.scope.process in (None, pid) and self._only in (None, pid)

    def sees_thread(self, pid: int, tid: int) -> bool:
        return self.sees_process(pid) and self.scope.thread in (None, tid)

    def sees_image(self, image: Image) -> bool:
        wanted = self.scope.image
        if wanted is None or wanted == image.path:
            return True
        return bool(re.match(re.escape(wanted) + r"([.-]|$)", image.name))


Audience = dict[Subscription, Edges | None]
"""Plugins, with the code in their scopes."""
