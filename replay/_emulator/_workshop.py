"""What all the machines of a replay share."""

import weakref

from replay._emulator import _assembly
from replay._emulator import _layout as at
from replay._emulator._cache import Cache
from replay._emulator._frames import Frames
from replay._emulator._numbering import Numbering
from replay._emulator._processor import Processor
from replay._emulator._translator import Style
from replay._emulator._traps import Traps

_MOST_CACHES = 24


class Workshop:
    def __init__(self) -> None:
        self.processor = Processor()
        self.frames = Frames(self.processor)
        self.data = self.processor.data.memory.cast("Q")
        routine, giving_up = _assembly.lookup_routine()
        start = at.LOOKUP - at.STUBS
        self.processor.stubs.memory[start : start + len(routine)] = routine
        self.lookup_miss = at.BASE + at.LOOKUP + giving_up
        self._caches: dict[tuple[weakref.ref[Numbering], Style], Cache] = {}
        """The latest to be used comes last."""
        self._traps: Traps | None = None
        self._unflushed = 0

    def cache(self, program: Numbering, style: Style) -> Cache:
        key = weakref.ref(program), style
        cache = self._caches.pop(key, None)
        if cache is None:
            cache = self._spare_cache()
            cache.reset(style)
        self._caches[key] = cache
        return cache

    def _spare_cache(self) -> Cache:
        """Reusing one makes Unicorn translate the others again, so it is put off."""
        if len(self._caches) < _MOST_CACHES:
            return Cache(self.processor, self.frames)
        return self._caches.pop(min(self._caches, key=lambda key: key[0]() is not None))

    def expect(self, instructions: int) -> None:
        """Unicorn lets its TLB grow only when that is flushed."""
        self._unflushed += instructions
        if self._unflushed >= at.LONGEST_RUN:
            self._unflushed, self.processor.must_flush = 0, True

    def show_filters(self, traps: Traps) -> None:
        if traps is not self._traps or traps.are_filters_new:
            self._traps, traps.are_filters_new = traps, False
            self.processor.data.memory[at.FINE_FILTER :][: len(traps.filters)] = traps.filters
