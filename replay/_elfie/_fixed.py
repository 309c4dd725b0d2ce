"""The patches that are part of the ELFie's code from the start."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pinballs import records, steps
from replay._code import Instruction
from replay._elfie._course import Course, UnreproducibleError, by_page, splice
from replay._elfie._sites import Site, Surroundings
from replay._elfie._survey import Survey
from replay._elfie._trampolines import REWRITING, STOPPING, Trampoline, Trampolines, patch_of
from replay._elfie._x86 import shows_host
from replay._regions._pages import PAGE, Ranges, pages_of

_MOST_RUNS_BY_MARKERS = 1000


class Fixed(NamedTuple):
    site: Site
    original: bytes
    trampoline: Trampoline
    patch: dict[int, bytes]


def _changing_pages(course: Course, code: Ranges) -> set[int]:
    spans = []
    for event in course.events:
        if isinstance(event, steps.Write):
            spans.append((event.address, len(event.data)))
        elif isinstance(event, records.Move):
            spans += (event.address, event.size), (event.new_address, event.size)
    parts = (part for span in spans for part in code.within(*span))
    return {page for start, end in parts for page in pages_of(start, end - start)}


class FixedPatches:
    """A system call or input in crowded or changing code is found by markers instead."""

    def __init__(
        self, course: Course, survey: Survey, code: Ranges, trampolines: Trampolines
    ) -> None:
        self.stops: dict[Instruction, Fixed] = {}
        self.reserved: set[int] = set()
        """The springboards."""
        self.all: list[Fixed] = []
        self.rewritten_runs = 0
        self._trampolines, self._changing = trampolines, _changing_pages(course, code)
        self._by_page: defaultdict[int, list[Fixed]] = defaultdict(list)
        usage = survey.whole()
        for use in filter(shows_host, map(usage.use, range(len(usage.rows)))):
            site = Surroundings(usage, use.pc, 0, self.reserved).for_rewriting()
            if not (site and self._add(site, use.code, trampolines.for_site(site, REWRITING))):
                name = Instruction(use.pc, use.code).mnemonic
                raise UnreproducibleError(use.last, f"its {name} at {use.pc:#x} cannot be patched")
            self.rewritten_runs += use.runs
        finals = zip(course.legs, survey.finals, strict=True)
        for final, runs in Counter(final for leg, final in finals if leg.next_pc is None).items():
            site = Surroundings(usage, final.pc, 0, self.reserved).for_replacement()
            if site and (not site.is_trap or runs > _MOST_RUNS_BY_MARKERS):
                original = b"".join(use.code for use in site.moved) + final.bytes
                if self._add(site, original, trampolines.for_site(site, STOPPING)):
                    self.stops[final] = self.all[-1]

    def _add(self, site: Site, original: bytes, trampoline: Trampoline) -> bool:
        pages = pages_of(site.address, len(original))
        if self._changing.intersection(pages):
            return False
        self.all.append(Fixed(site, original, trampoline, patch_of(site, trampoline)))
        for page in pages:
            self._by_page[page].append(self.all[-1])
        if (at := site.springboard) is not None:
            self.reserved.update(range(at, at + len(self.all[-1].patch[at])))
        return True

    def apply_to(self, pages: dict[int, bytes]) -> dict[int, bytes]:
        """Other code may have been at a site's address earlier, or come there later."""
        patched = dict(pages)
        for address, page in pages.items():
            for fixed in self._by_page.get(address // PAGE, ()):
                parts = _in_page(address, [(fixed.site.address, fixed.original)])
                if all(page.startswith(data, at - address) for at, data in parts):
                    for at, data in _in_page(address, fixed.patch.items()):
                        splice(patched, at, data)
        return patched

    def overlapping(self, address: int, size: int) -> Iterator[Fixed]:
        for page in pages_of(address, size):
            for fixed in self._by_page.get(page, ()):
                if -size < address - fixed.site.address < len(fixed.original):
                    yield fixed


def _in_page(page: int, pieces: Iterable[tuple[int, bytes]]) -> list[tuple[int, bytes]]:
    return [part for each in pieces for part in by_page(*each) if 0 <= part[0] - page < PAGE]
