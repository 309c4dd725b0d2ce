"""Line and function coverage of a program that was built with -g, and with nothing else.

pinball replay run.pinball --plugin examples/line_coverage.py:output=run.info
genhtml -o html run.info
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import replay


class Measured:
    """One executable or library, in all the processes that load it."""

    def __init__(self, image: replay.Image) -> None:
        self.image = image
        # By how much an instruction's count differs from that of the one before it.
        self.steps: Counter[int] = Counter({0: 0})

    def add(self, counts: replay.BlockCounts, loaded: replay.Image) -> None:
        inside = (counts.pc >= loaded.start) & (counts.pc < loaded.end)
        columns = (column[inside].tolist() for column in (counts.pc, counts.size, counts.count))
        for pc, size, count in zip(*columns, strict=True):
            start = pc - loaded.bias + self.image.bias
            self.steps[start] += count
            self.steps[start + size] -= count

    def lines(self) -> dict[tuple[str, int], int]:
        """A line has run as often as its busiest instruction."""
        table, found = self.image.line_table(), dict[tuple[str, int], int]()
        edges = np.array(sorted(self.steps), np.uint64)
        runs = np.cumsum([self.steps[edge] for edge in edges.tolist()])
        firsts, ends = edges.searchsorted(table.start, "right") - 1, edges.searchsorted(table.end)
        for first, end, file, line in zip(firsts, ends, table.file, table.line, strict=True):
            key = table.files[file], int(line)
            found[key] = max(found.get(key, 0), int(runs[first:end].max()))
        return found

    def functions(self) -> Iterator[tuple[str, int, str, int]]:
        """The file, line and name of each, and how often its first instruction ran."""
        edges = np.array(sorted(self.steps), np.uint64)
        runs = np.cumsum([self.steps[edge] for edge in edges.tolist()])
        symbols = replay.Symbols([self.image])
        for symbol in self.image.symbols():
            if symbol.kind == "function" and (sources := symbols.locate(symbol.address).sources):
                count = runs[edges.searchsorted(np.uint64(symbol.address), "right") - 1]
                yield sources[-1].file, sources[-1].line, symbol.raw_name, int(count)


class LineCoverage(replay.Plugin):
    """Write how often each line and function ran, as an lcov tracefile.

    It covers the executables that have debug information, summed over all processes.

    output: the tracefile
    library: also cover the libraries whose file names start with this
    """

    def __init__(
        self, output: Path = Path("coverage.info"), library: list[str] | None = None
    ) -> None:
        self.output, self.libraries = output, tuple(library or ())
        self.measured: dict[tuple[str, str | None], Measured] = {}
        self.lines: defaultdict[str, Counter[int]] = defaultdict(Counter)
        self.functions: defaultdict[str, Counter[tuple[int, str]]] = defaultdict(Counter)

    def on_image_load(self, event: replay.ImageEvent) -> None:
        image = event.image
        is_executable = image is event.symbols.images[0]
        if is_executable or image.name.startswith(self.libraries):
            self.measured.setdefault((image.path, image.build_id), Measured(image))

    def on_block_counts(self, counts: replay.BlockCounts) -> None:
        for image in counts.symbols.images:
            if measured := self.measured.get((image.path, image.build_id)):
                measured.add(counts, image)

    def on_finish(self) -> None:
        for measured in self.measured.values():
            for (file, line), count in measured.lines().items():
                self.lines[file][line] += count
            for file, line, name, count in measured.functions():
                self.functions[file][line, name] += count
        with open(self.output, "w", errors="surrogateescape") as output:
            for file in sorted(self.lines):
                print(*self.section(file), sep="\n", file=output)

    def section(self, file: str) -> Iterator[str]:
        lines, functions = self.lines[file], self.functions[file]
        yield from ("TN:", f"SF:{file}")
        yield from (f"FN:{line},{name}" for line, name in sorted(functions))
        yield from (f"FNDA:{count},{name}" for (_, name), count in sorted(functions.items()))
        # A unary plus drops the zeros.
        yield from (f"FNF:{len(functions)}", f"FNH:{len(+functions)}")
        yield from (f"DA:{line},{count}" for line, count in sorted(lines.items()))
        yield from (f"LF:{len(lines)}", f"LH:{len(+lines)}", "end_of_record")

    def report(self) -> object:
        files = [
            {"file": file, "lines": len(lines), "executed": len(+lines)}
            for file, lines in sorted(self.lines.items())
        ]
        return files or "no source lines were found: build with -g, or give --debug-dir"
