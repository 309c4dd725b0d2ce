"""The base class of plugins."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import index
from typing import TYPE_CHECKING, Any, Literal, Protocol

from replay._costs._processor import Processor
from replay._errors import UsageError

if TYPE_CHECKING:
    from replay import _batches, _events
    from replay._costs import _tables


@dataclass(frozen=True, kw_only=True)
class Scope:
    """The part of a run that a plugin sees. All the limits that are given must hold."""

    process: int | None = None
    thread: int | None = None
    image: str | None = None
    """The code of an executable or library: its path, its file name, or a start such as `libc`."""
    function: str | None = None
    """The code of the functions of this name, without what they call."""
    start: int = 0
    length: int | None = None
    """Together with `start`: a window of positions, in each process."""

    def __post_init__(self) -> None:
        if _whole(self.start) < 0 or _whole(self.length or 0) < 0:
            raise UsageError("the start and the length of a window cannot be negative")


class Host(Protocol):
    """What a plugin can ask of the replay that it is part of."""

    def add_trigger(self, plugin: "Plugin", trigger: "Trigger") -> None: ...

    def remove_trigger(self, trigger: "Trigger") -> None: ...

    def flush_costs(self, plugin: "Plugin") -> None: ...

    def end_replay(self) -> None: ...


@dataclass(eq=False)
class Trigger:
    """A request for stops, from `Plugin.at_entry` and its kin."""

    _kind: Literal["entry", "return", "address", "position", "watch"]
    _target: str | int
    _hook: Callable[[Any], object]
    _size: int | None = None
    _reads: bool = False
    _missing_ok: bool = False
    _cancelled: bool = False
    _host: Host | None = None

    def cancel(self) -> None:
        """No more stops."""
        if self._host and not self._cancelled:
            self._host.remove_trigger(self)
        self._cancelled = True


def _whole(number: float) -> int:
    """1e6 is a natural way to write a position."""
    return int(number) if isinstance(number, float) and number.is_integer() else index(number)  # type: ignore[arg-type]


def _name_or_address(target: str | int) -> str | int:
    if isinstance(target, str):
        return target
    number = _whole(getattr(target, "address", target))
    if not 0 <= number < 2**64:
        raise UsageError(f"{target} is no address or position")
    return number


class _RegionOfPlugin:
    """Unlike a property, it gives way to an attribute that a subclass sets for its own ends."""

    def __get__(self, plugin: "Plugin | None", owner: type) -> "_events.Region | None":
        return plugin._pinball_region if plugin is not None else None


class Plugin:
    """The base of all analyses. Defining a hook subscribes to it; an absent hook costs nothing.

    Hooks are called in program order, in the process that called `replay.run`. Nothing that they
    do can change the run.
    """

    scope: Scope = Scope()
    """Read once, when the replay starts."""

    interval: int = 100_000_000
    """The instructions for each call of `on_block_counts`, and the most for one of `on_costs`."""

    call_values: bool = False
    """Whether `on_calls` is given arguments and results too, which costs some time."""

    counted_events: Sequence[str] = ("PAPI_TOT_INS",)
    """What `on_costs` and `on_call_tree` count."""

    processor: Processor = Processor()
    """What modelled events and samples are modelled on."""

    sample_period: int = 100_000
    """The mean distance of samples, in instructions; and of fetch samples, in fetches."""

    sample_seed: int = 0

    region = _RegionOfPlugin()
    """From the start of a replay on: the Region, if the pinball is one."""

    _pinball_region: "_events.Region | None" = None
    _pinball_host: Host | None = None
    _pinball_triggers: tuple[Trigger, ...] = ()

    def on_blocks(self, batch: "_batches.BlockBatch") -> None:
        """Blocks have run."""

    def on_memory(self, batch: "_batches.MemoryBatch") -> None:
        """Instructions have read or written memory."""

    def on_branches(self, batch: "_batches.BranchBatch") -> None:
        """Instructions have steered the flow of control."""

    def on_calls(self, batch: "_batches.CallBatch") -> None:
        """Functions have been entered and left."""

    def on_instructions(self, batch: "_batches.InstructionBatch") -> None:
        """Instructions have run. The other batches for the same instructions come just before."""

    def on_block_counts(self, counts: "_batches.BlockCounts") -> None:
        """An interval has ended."""

    def on_costs(self, costs: "_tables.Costs") -> None:
        """An interval has ended, another thread is about to run, or `flush_costs` has asked."""

    def on_samples(self, batch: "_tables.SampleBatch") -> None:
        """Instructions that were tagged at random have run."""

    def on_fetch_samples(self, batch: "_tables.FetchBatch") -> None:
        """Likewise for fetches."""

    def on_call_tree(self, tree: "_tables.CallTree") -> None:
        """A thread has ended, or its program, the window or the replay has."""

    def on_slice(self, piece: "_events.Slice") -> None:
        """A thread has run. A long stretch comes as several slices."""

    def on_syscall_entry(self, call: "_events.Syscall") -> None:
        """A thread asks for a system call. Memory is as the kernel finds it."""

    def on_syscall(self, call: "_events.Syscall") -> None:
        """A system call has returned, or never will. Memory is as the kernel left it."""

    def on_signal(self, signal: "_events.Signal") -> None:
        """A signal is about to run a handler or kill its process."""

    def on_process_start(self, process: "_events.Process") -> None:
        """The first program is about to run, or a process has forked."""

    def on_exec(self, process: "_events.Process") -> None:
        """A process has replaced its program."""

    def on_process_end(self, process: "_events.Process") -> None:
        """A process has ended, after all its threads."""

    def on_thread_start(self, thread: "_events.Thread") -> None:
        """A thread has been made. The first of each process counts."""

    def on_thread_end(self, thread: "_events.Thread") -> None:
        """A thread has ended."""

    def on_thread_switch(self, switch: "_events.Switch") -> None:
        """Another thread takes its turn."""

    def on_image_load(self, event: "_events.ImageEvent") -> None:
        """An executable or library has been mapped. A forked child inherits its parent's."""

    def on_image_unload(self, event: "_events.ImageEvent") -> None:
        """A library has been unmapped, while its process goes on."""

    def on_warmup_end(self) -> None:
        """A region's warm-up, which may be empty, is over."""

    def on_finish(self) -> None:
        """The replay is over: at its end, ended by a plugin, or at the end of a cut-off pinball."""

    def report(self) -> object:
        """The result, as plain data, for the command line to format."""
        return None

    def at_entry(
        self,
        function: str | int,
        hook: "Callable[[_events.Call], object]",
        *,
        missing_ok: bool = False,
    ) -> Trigger:
        """Calls `hook` whenever a function of this name, in any image, or at this address starts.

        A name that no image has gives a warning at the end, unless `missing_ok`.
        """
        return _register(
            self, Trigger("entry", _name_or_address(function), hook, _missing_ok=missing_ok)
        )

    def at_return(
        self,
        function: str | int,
        hook: "Callable[[_events.Return], object]",
        *,
        missing_ok: bool = False,
    ) -> Trigger:
        """Likewise whenever it returns. A call that longjmp or an exception ends never does."""
        return _register(
            self, Trigger("return", _name_or_address(function), hook, _missing_ok=missing_ok)
        )

    def at_address(
        self,
        address: str | int,
        hook: "Callable[[_events.Stop], object]",
        *,
        missing_ok: bool = False,
    ) -> Trigger:
        """Calls `hook` before each run of the instruction at an address, or at a symbol."""
        return _register(
            self, Trigger("address", _name_or_address(address), hook, _missing_ok=missing_ok)
        )

    def at_position(self, position: int, hook: "Callable[[_events.Stop], object]") -> Trigger:
        """Calls `hook` before the instruction at a position, in each process that gets there."""
        return _register(self, Trigger("position", _name_or_address(_whole(position)), hook))

    def watch(
        self,
        target: str | int,
        hook: "Callable[[_events.Access], object]",
        *,
        size: int | None = None,
        reads: bool = False,
        missing_ok: bool = False,
    ) -> Trigger:
        """Calls `hook` after each write to a variable or an address, and each read if `reads`.

        `size` is by default that of the variable, or 8.
        """
        if size is not None and index(size) <= 0:
            raise UsageError(f"cannot watch {size} bytes")
        size = None if size is None else index(size)
        return _register(
            self, Trigger("watch", _name_or_address(target), hook, size, reads, missing_ok)
        )

    def flush_costs(self) -> None:
        """Calls `on_costs` now, with all that has run. It works wherever triggers can be set."""
        if self._pinball_host:
            self._pinball_host.flush_costs(self)

    def end_replay(self) -> None:
        """Ends the replay, for all plugins, once they have had the present event."""
        if self._pinball_host is None:
            raise UsageError("end_replay works only inside a hook")
        self._pinball_host.end_replay()


def _register(plugin: Plugin, trigger: Trigger) -> Trigger:
    """No method, so that a subclass is free to use any private name."""
    if not callable(trigger._hook):
        raise TypeError(f"the hook must be callable, not {type(trigger._hook).__name__}")
    if plugin._pinball_host:
        plugin._pinball_host.add_trigger(plugin, trigger)
    else:
        plugin._pinball_triggers += (trigger,)
    return trigger
