"""The translated code of one program, in one style. Its forks and checkpoints share it."""

import struct
from bisect import bisect_right
from collections.abc import Collection
from typing import NamedTuple

from replay._emulator import _layout as at
from replay._emulator._frames import Frames
from replay._emulator._instructions import LONGEST, Fetched, Kind, accesses_of, fetched, iced
from replay._emulator._layout import BASE, FILTER_SIZE, LARGE_PAGE, MASK, PAGE
from replay._emulator._memory import Memory
from replay._emulator._numbering import Numbering
from replay._emulator._processor import LARGE, NO_EXECUTE, PRESENT, TABLE, USER, Processor
from replay._emulator._translator import Site, Style, Translation

_LONGEST_BLOCK = 48
_ROOM = 1 << 16  # for the translations of one block
_WAYS = range(0, at.WAYS * FILTER_SIZE, FILTER_SIZE)
_KEYS, _ENTRIES = (at.KEYS - at.SLOTS) // 8, (at.ENTRIES - at.SLOTS) // 8


class Block(NamedTuple):
    """If Python must run its first instruction, that is its only one, and it is never linked."""

    items: list[Fetched]
    needs_python: bool
    expected: bytes | None
    """Its bytes, if they can change."""
    entries: dict[int, int]
    """Of the translations of its first so many instructions; 0 is the first without filters."""


class Place(NamedTuple):
    """In generated code."""

    items: list[Fetched]
    site: Site


class _Page(NamedTuple):
    content: bytes | None
    """None if it can change."""
    blocks: set[int]


class Cache:
    def __init__(self, processor: Processor, frames: Frames) -> None:
        self._processor = processor
        tables = processor.add_region(at.CODE - at.SLOTS)
        text = processor.add_region(at.END - at.CODE, is_code=True)
        self._words, self._text = tables.memory.cast("Q"), text.memory
        pages = processor.shared_pages()
        for region, bits in (tables, NO_EXECUTE), (text, 0):
            addresses = range(region.address, region.address + len(region.memory), LARGE_PAGE)
            pages += [address | PRESENT | USER | LARGE | bits for address in addresses]
        self.table, directory = frames.take(), frames.take()
        struct.pack_into("<Q", frames.view(self.table), 8 * 510, directory | TABLE)
        struct.pack_into(f"<{len(pages)}Q", frames.view(directory), 0, *pages)
        self._blocks: dict[int, Block] = {}
        self._used = 0
        self.reset(Style())

    def reset(self, style: Style) -> None:
        if self._used:
            self._processor.forget_code()
        for pc in list(self._blocks):
            self._drop(pc)
        for way in _WAYS:
            self._words[_KEYS + way] = 1  # 0 would stand for the address 0
        self.style, self._used = style, 0
        self._slots: dict[int, int] = {}
        self.targets: list[int] = []
        """By their slots."""
        self._pages: dict[int, _Page] = {}
        self._starts: list[int] = []
        self._translations: list[tuple[list[Fetched], list[Site]]] = []
        self._code_stamp: object = None
        self._barriers: Collection[int] = ()

    def suit(self, memory: Memory, barriers: Collection[int]) -> None:
        """Drops what is wrong for this address space. No block runs into a barrier."""
        if barriers is not self._barriers:
            for number in {pc // PAGE for pc in barriers if pc not in self._barriers}:
                self._drop_page(number)
            self._barriers = barriers
        if memory.code_stamp is not self._code_stamp:
            self._code_stamp = memory.code_stamp
            for number, page in list(self._pages.items()):
                now = memory.code_page(number)
                if now is None or page.content != (None if now[1] else bytes(now[0])):
                    self._drop_page(number)

    def _drop_page(self, number: int) -> None:
        if page := self._pages.pop(number, None):
            for pc in page.blocks & self._blocks.keys():
                self._drop(pc)

    def _drop(self, pc: int) -> None:
        del self._blocks[pc]
        if pc in self._slots:
            self._words[self._slots[pc]] = BASE + at.STUBS + self._slots[pc]
        for way in _WAYS:
            if self._words[_KEYS + way + pc % FILTER_SIZE] == -pc & MASK:
                self._words[_KEYS + way + pc % FILTER_SIZE] = ~pc & MASK

    def _slot_of(self, pc: int) -> int:
        slot = self._slots.get(pc)
        if slot is None:
            slot = self._slots[pc] = len(self.targets)
            self.targets.append(pc)
            block = self._blocks.get(pc)
            entry = block and self._may_link(pc, block) and block.entries.get(len(block.items))
            self._words[slot] = entry or BASE + at.STUBS + slot
        return at.SLOTS + 8 * slot

    def _may_link(self, pc: int, block: Block) -> bool:
        return not block.needs_python and pc not in self._barriers

    def link(self, pc: int, entry: int, is_indirect: bool) -> None:
        if pc in self._barriers:
            return
        words = self._words
        if pc in self._slots:
            words[self._slots[pc]] = entry
        if is_indirect:
            for table, value in (_KEYS, -pc & MASK), (_ENTRIES, entry):
                for way in _WAYS:
                    place = table + way + pc % FILTER_SIZE
                    words[place], value = value, words[place]

    def block_at(self, pc: int, memory: Memory) -> Block | None:
        """None if there is no code."""
        if self._used > len(self._text) - _ROOM or len(self.targets) > at.SLOT_COUNT - 8:
            stamp, barriers = self._code_stamp, self._barriers
            self.reset(self.style)
            self._code_stamp, self._barriers = stamp, barriers
        block = self._blocks.get(pc)
        if block and block.expected and memory.read(pc, len(block.expected)) != block.expected:
            self._drop(pc)
            block = None
        return block or self._fetch(pc, memory)

    def _fetch(self, pc: int, memory: Memory) -> Block | None:
        number, start = divmod(pc, PAGE)
        if (first := memory.code_page(number)) is None:
            return None
        pages, data = [first], bytes(first[0][start : start + _LONGEST_BLOCK * LONGEST])
        if len(data) < LONGEST and (second := memory.code_page(number + 1)):
            pages.append(second)
            data += second[0][: LONGEST - len(data)]
        is_mutable = any(mutable for _, mutable in pages)
        items, needs_python = self._decode(pc, data, is_mutable)
        expected = data[: items[-1].end - pc] if is_mutable else None
        block = self._blocks[pc] = Block(items, needs_python, expected, {})
        for each, (content, mutable) in enumerate(pages, number):
            if each not in self._pages:
                self._pages[each] = _Page(None if mutable else bytes(content), set())
            self._pages[each].blocks.add(pc)
        if items[0].kind == Kind.UNDEFINED:  # its bytes may go on in a page that is mapped later
            self._drop(pc)
        return block

    def _decode(self, pc: int, data: bytes, is_mutable: bool) -> tuple[list[Fetched], bool]:
        items: list[Fetched] = []
        start, sees_accesses = 0, self.style.addresses or self.style.writes
        for decoded in iced.Decoder(64, data, ip=pc):
            item = fetched(decoded, data[start : (start := start + decoded.len)])
            if item.kind >= Kind.SYSCALL or (
                sees_accesses and accesses_of(item.code).places is None
            ):
                return (items, False) if items else ([item], True)
            if items and item.pc in self._barriers:
                break
            items.append(item)
            if item.kind < Kind.PLAIN or len(items) == _LONGEST_BLOCK:
                break
            # It could rewrite the next one.
            if is_mutable and accesses_of(item.code).stores:
                break
        return items, False

    def entry(self, block: Block, count: int, numbering: Numbering) -> int:
        if count in block.entries:
            return block.entries[count]
        items, style = block.items[: count or 1], self.style
        if not count:
            style = style._replace(returns=False, writes=False, reads=False)
        made = Translation(items, style, at.CODE + self._used, self._slot_of)
        made.make([*map(numbering.number_of, items)] if style.rows else (), block.expected)
        self._text[self._used : self._used + len(made.code)] = made.code
        entry = block.entries[count] = BASE + at.CODE + self._used
        self._used += len(made.code)
        self._starts.append(entry)
        self._translations.append((items, made.sites))
        return entry

    def place(self, address: int) -> Place | None:
        index = bisect_right(self._starts, address) - 1
        if index < 0 or address >= BASE + at.CODE + self._used:
            return None
        (items, sites), offset = self._translations[index], address - self._starts[index]
        return Place(items, sites[bisect_right(sites, offset, key=lambda site: site[0]) - 1])
