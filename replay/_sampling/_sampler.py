"""Samples from a replay.

sampling = Sampling(period=suitable_period(instructions), with_data=True)
replay.run(path, sampling.plugins)
by_function(sampling.tally)
"""

from collections.abc import Callable
from dataclasses import fields, replace

from replay._costs._processor import Processor
from replay._costs._tables import FetchBatch, SampleBatch
from replay._plugin import Plugin, Scope
from replay._sampling._samples import Samples
from replay._sampling._tally import Tally

_WANTED_SAMPLES = 20_000
_INSTRUCTIONS_IN_FETCH = 10  # roughly
_FIELDS = [each.name for each in fields(Samples)]


def suitable_period(instructions: int, *, of_fetches: bool = False) -> int:
    """A round number that gives at least `_WANTED_SAMPLES`, if the run has that many."""
    most = max(instructions // _WANTED_SAMPLES // (_INSTRUCTIONS_IN_FETCH if of_fetches else 1), 1)
    power: int = 10 ** (len(str(most)) - 1)
    return max(step * power for step in (1, 2, 5) if step * power <= most)


def _samples_of(batch: SampleBatch | FetchBatch) -> Samples:
    return Samples(**{name: getattr(batch, name) for name in _FIELDS if hasattr(batch, name)})


class _Instructions(Plugin):
    def __init__(self, take: Callable[[Samples], None]) -> None:
        self._take = take

    def on_samples(self, batch: SampleBatch) -> None:
        self._take(_samples_of(batch))


class _Fetches(Plugin):
    def __init__(self, take: Callable[[Samples], None]) -> None:
        self._take = take

    def on_fetch_samples(self, batch: FetchBatch) -> None:
        self._take(_samples_of(batch))


class Sampling:
    """`plugins` go into one replay, in their order, and fill `tally`."""

    def __init__(
        self,
        *,
        period: int,
        seed: int = 0,
        processor: Processor | None = None,
        scope: Scope | None = None,
        of_fetches: bool = False,
        with_data: bool = False,
        each: Callable[[Samples], None] | None = None,
    ) -> None:
        """`with_data` finds the data objects, which follows every call. `each` sees the samples."""
        self.tally = Tally()
        self._each = each
        sampler = (_Fetches if of_fetches else _Instructions)(self._take)
        sampler.sample_period, sampler.sample_seed = period, seed
        sampler.processor, sampler.scope = processor or Processor(), scope or Scope()
        self.plugins: list[Plugin] = [sampler]
        self._watcher = None
        if with_data and not of_fetches:
            from replay._sampling._memory import MemoryWatcher

            self._watcher = MemoryWatcher()
            self.plugins.insert(0, self._watcher)

    def _take(self, samples: Samples) -> None:
        if self._watcher:
            samples = replace(samples, owners=self._watcher.owners(samples))
        self.tally.add(samples)
        if self._each:
            self._each(samples)
