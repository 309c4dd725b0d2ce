"""The report as JSON, with the samples written as they come."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from numpy.typing import NDArray

from replay._costs._traits import TRAITS, traits
from replay._sampling._annotation import instruction_of
from replay._sampling._samples import CACHE_LEVELS, TLB_LEVELS, DataObject, Samples
from replay._sampling._tally import Spot, Spots
from replay._sampling._views import line_of

_KINDS = {  # the first that fits
    "syscalls": "syscall",
    "calls": "call",
    "returns": "return",
    "conditionals": "conditional",
    "unconditionals": "jump",
    "synchronisations": "atomic",
    "floats": "float",
    "vectors": "vector",
    "integers": "integer",
    "stores": "store",
    "loads": "load",
}
_NULL, _TRUTH = "null", ("false", "true")
_CACHES, _TLBS = (list(map(json.dumps, levels)) for levels in (CACHE_LEVELS, TLB_LEVELS))


def _members(values: Mapping[str, object]) -> str:
    return json.dumps(values)[1:-1]


def _of_spot(spot: Spot) -> str:
    instruction, (file, line) = instruction_of(spot), line_of(spot)
    mnemonic = kind = None
    if instruction.bytes:
        weights = dict(zip(TRAITS, traits(instruction.bytes), strict=True))
        kind = next((kind for trait, kind in _KINDS.items() if weights[trait]), "other")
        mnemonic = instruction.mnemonic
    names = {"function": spot.function, "image": spot.image, "file": file, "line": line}
    return _members({**names, "mnemonic": mnemonic, "kind": kind})


def _of_object(owner: DataObject | None) -> str:
    symbol, name, kind = (owner.symbol, owner.name, owner.kind) if owner else (None,) * 3
    return _members({"data_symbol": symbol, "data_object": name, "data_kind": kind})


def _columns(samples: Samples, of_fetches: bool) -> dict[str, list[Any]]:
    """Each value prints as JSON."""

    def column(values: NDArray[Any] | None, show: Callable[[Any], object] = int) -> list[Any]:
        return [_NULL] * len(samples) if values is None else list(map(show, values.tolist()))

    def unless_zero(value: int) -> object:
        return value or _NULL

    def missed(values: NDArray[Any] | None) -> list[Any]:
        return column(values, lambda level: _TRUTH[level > 1])

    def truth(values: NDArray[Any] | None) -> list[Any]:
        return column(values, _TRUTH.__getitem__)

    shared = {
        "position": column(samples.position),
        "pc": column(samples.pc),
        "address": column(samples.address, unless_zero),
        "cache_level": column(samples.cache_level, _CACHES.__getitem__),
        "l1_miss": missed(samples.cache_level),
        "tlb_level": column(samples.tlb_level, _TLBS.__getitem__),
        "tlb_miss": missed(samples.tlb_level),
        "latency": column(samples.latency),
    }
    if of_fetches:
        return shared
    offsets = samples.owners.offset if samples.owners else None
    flags = "is_load", "is_store", "is_branch", "taken", "mispredicted"
    return {
        **shared,
        **{name: truth(getattr(samples, name)) for name in flags},
        "target": column(samples.target, unless_zero),
        "size": column(samples.size, unless_zero),
        "data_offset": column(offsets, lambda offset: _NULL if offset < 0 else offset),
    }


class JsonReport:
    """One object, with a line for each sample. Nothing is written until there is something."""

    def __init__(self, write: Callable[[bytes], None], *, of_fetches: bool) -> None:
        self._write, self._of_fetches = write, of_fetches
        self._spots = Spots()
        self._spot_texts: list[str] = []
        self._is_begun = False

    def _begin(self) -> str:
        was_begun, self._is_begun = self._is_begun, True
        return "" if was_begun else '{\n  "samples": ['

    def add(self, samples: Samples) -> None:
        numbers = self._spots.numbers(samples).tolist()
        self._spot_texts += map(_of_spot, self._spots.all[len(self._spot_texts) :])
        columns = _columns(samples, self._of_fetches)
        parts = [f'"pid": {samples.pid}, "tid": {samples.tid}', "%s"]
        parts += (f'"{name}": %s' for name in columns)
        values = [[self._spot_texts[number] for number in numbers], *columns.values()]
        if owners := samples.owners:
            texts = list(map(_of_object, [*owners.objects, None]))
            parts.append("%s")
            values.append([texts[index] for index in owners.number.tolist()])
        elif not self._of_fetches:
            parts.append(_of_object(None))
        template = f"\n    {{{', '.join(parts)}}}"
        rows = ",".join(template % row for row in zip(*values, strict=True))
        self._write(((self._begin() or ",") + rows).encode())

    def finish(self, rest: Mapping[str, object]) -> None:
        self._write(f"{self._begin()}\n  ],{json.dumps(rest, indent=2)[1:]}\n".encode())
