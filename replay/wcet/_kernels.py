"""Launches of CUDA kernels, from any source, and their series."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from replay._errors import UsageError
from replay._images._names import demangle, familiar_names
from replay._text import counted, shortened, suggestion
from replay.wcet._results import Samples


def launch_shape(sizes: Sequence[object]) -> str:
    """From the three sizes of the grid and those of the block."""
    words = [str(size) for size in sizes]
    return f"<<<({','.join(words[:3])}),({','.join(words[3:])})>>>"


class Launches:
    def __init__(self) -> None:
        self._times: defaultdict[tuple[str, str, str], array[float]] = defaultdict(
            lambda: array("d")
        )

    def __bool__(self) -> bool:
        return bool(self._times)

    def add(self, name: str, shape: str, device: str, start: float, duration: float) -> None:
        self._times[name, shape, device].extend((start, duration))

    def series(self, unit: str | None, by_launch: bool, notes: Iterable[str] = ()) -> list[Samples]:
        """One for each kernel, with the one that took the most time first."""
        notes, groups = list(notes), defaultdict(list)
        has_devices = len({device for _, _, device in self._times}) > 1
        for (raw_name, shape, device), times in self._times.items():
            name = demangle(raw_name)
            if by_launch:
                name += f" {shape}" * bool(shape) + f" on {device}" * has_devices
            groups[name].append(times)
        found = []
        for name, parts in groups.items():
            starts, durations = np.concatenate(parts).reshape(-1, 2).T
            mixed = f"It has {len(parts):,} launch shapes or devices, which --by-launch sets apart."
            values = durations[np.argsort(starts, kind="stable")]
            found.append(
                Samples(values, name, unit, "measured", notes + [mixed] * (len(parts) > 1))
            )
        return sorted(found, key=lambda each: (-each.values.sum(), each.name))


def _short_names(name: str) -> set[str]:
    return {name, *familiar_names(name.partition(" <<<")[0])}


def select_kernels(series: list[Samples], wanted: str) -> list[Samples]:
    """Those of that name, or else those whose names hold it."""
    wanted = demangle(wanted)
    found = [each for each in series if wanted in _short_names(each.name)]
    found = found or [each for each in series if wanted.casefold() in each.name.casefold()]
    if not found:
        names = {shortened(min(_short_names(each.name), key=len)) for each in series}
        otherwise = "leave out --kernel to list them"
        raise UsageError(
            f"none of the {counted(len(series), 'kernel')} is named {wanted}\n"
            f"{suggestion(wanted, names, otherwise)}"
        )
    return found
