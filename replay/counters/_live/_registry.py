"""Finds the components, and the one that offers an event."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from importlib import import_module

from replay._errors import UsageError
from replay._text import printable, suggestion
from replay.counters._component import Component, EventInfo, Meter, Target
from replay.counters._live._net import interfaces_in_use

GROUP = "pinball.components"
_BUILT_IN = {
    "perf": ("_perf", "Perf"),
    "rapl": ("_powercap", "Rapl"),
    "powercap": ("_powercap", "Powercap"),
    "coretemp": ("_hwmon", "Hwmon"),
    "stealtime": ("_steal", "StealTime"),
    "net": ("_net", "Net"),
    "io": ("_io", "Io"),
    "nvml": ("_nvml", "Nvml"),
}


def failure(component: str, error: Exception) -> str:
    return printable(f"the component {component} failed: {type(error).__name__}: {error}")


class _Broken(Component):
    """Stands in for a component that raised an exception, and says so for each of its events."""

    def __init__(self, name: str, error: Exception) -> None:
        self.name, self._reason = name, f"{failure(name, error)}; repair or uninstall its package"

    def events(self) -> list[EventInfo]:
        return [self.find(f"{self.name}:::*")]

    def find(self, name: str) -> EventInfo:
        return EventInfo(name, "", f"An event of {self.name}", self._reason)

    def open(self, names: Sequence[str], target: Target) -> Meter:
        raise UsageError(self._reason)


@cache
def _built_in(name: str) -> Component:
    module, cls = _BUILT_IN[name]
    component: Component = getattr(import_module(f"{__package__}.{module}"), cls)()
    return component


def _load(name: str, load: Callable[[], Callable[[], object]]) -> Component:
    try:
        component = load()()
        if not isinstance(component, Component):
            raise TypeError("it is no subclass of replay.counters.Component")
        component.name = getattr(component, "name", name)
    except Exception as error:
        return _Broken(name, error)
    return component


@cache
def _installed() -> list[Component]:
    from importlib.metadata import entry_points

    entries = sorted(entry_points(group=GROUP), key=lambda entry: entry.name)
    return [_load(entry.name, entry.load) for entry in entries]


def components() -> list[Component]:
    return [*map(_built_in, _BUILT_IN), *_installed()]


def _events_of(component: Component) -> list[EventInfo]:
    try:
        return [EventInfo(*event) for event in component.events()]
    except Exception as error:
        return _Broken(component.name, error).events()


def live_events() -> list[EventInfo]:
    """With the presets that hardware can count. A `*` stands for sensors that are absent."""
    return [event for component in components() for event in _events_of(component)]


def _candidates(name: str) -> Iterator[Component]:
    prefix = "perf" if name.startswith("PAPI_") else name.partition(":")[0]
    if prefix in _BUILT_IN:
        yield _built_in(prefix)
    yield from (component for component in _installed() if component.name == prefix)


def _unknown(name: str) -> UsageError:
    from replay._costs._catalogue import replay_events

    known = {event.name for event in live_events() if "*" not in event.name}
    folded = {each.lower(): each for each in sorted(known | set(replay_events()))}
    hint = "`pinball counters --list` shows all events"
    # The component is easily forgotten, and its colons easily miscounted.
    tail = name.lower().rpartition("::")[2].lstrip(":")
    same = [each for key, each in folded.items() if key.rpartition("::")[2] == tail]
    nearest = f"did you mean {same[0]}?" if same else suggestion(name, folded.values(), hint)
    advice = nearest if nearest == hint else f"{printable(nearest)} {hint}"
    return UsageError(f"unknown event {printable(name)}\n{advice}")


def resolve(name: str) -> tuple[Component | None, EventInfo]:
    from replay._costs._catalogue import replay_events

    for component in _candidates(name):
        try:
            if event := component.find(name):
                return component, EventInfo(*event)._replace(name=name)
        except UsageError:
            raise
        except Exception as error:
            return None, _Broken(component.name, error).find(name)
    if counted := replay_events().get(name):
        reason = "only a replay counts it; use `pinball record`, then `pinball counters FILE`"
        return None, EventInfo(name, counted.unit, counted.description, reason)
    raise _unknown(name)


def find_event(name: str) -> EventInfo:
    """Raises UsageError, with the nearest name, if there is no such event."""
    return resolve(name)[1]


def split_names(text: str) -> list[str]:
    """Splits at commas, but for those in `perf::cpu/event=0x3c,umask=1/`."""
    names = re.findall(r"\s*(perf::[\w.-]+/[^/]*/[^,]*|[^,]+)", text)
    return [name.strip() for name in names if name.strip()]


def machine_sensors() -> Iterable[str]:
    """What `record --sensors` follows unless it is told otherwise."""
    patterns = {
        "rapl": r".*",
        "coretemp": r".*:(temp|power|energy)\d+_(input|average)",
        "stealtime": r".*:TOTAL",
        "net": rf"net:::({'|'.join(map(re.escape, interfaces_in_use()))}):[rt]x:bytes",
        "nvml": r".*:(power|temperature|total_energy_consumption|gpu_utilization)",
    }
    for component, pattern in patterns.items():
        matches = partial(re.fullmatch, pattern)
        for event in _events_of(_built_in(component)):
            if not event.unavailable and matches(event.name):
                yield event.name
