"""What a recording takes on disk, and in memory when the program outruns the writer."""

import tempfile
from pathlib import Path

import workloads
import zstandard
from harness import Command
from runner import Bench, Recorded
from tables import heading, megabytes, row

from pinballs import Reader, Writer, records


def size_without_objects(path: Path) -> int:
    """That of the same pinball, written again without the contents of its mapped files."""
    with Reader(path) as reader, tempfile.TemporaryFile() as file:
        writer = Writer(file)
        for record in reader.records():
            if not isinstance(record, records.ObjectWrite):
                writer.write(record)
        writer.finish()
        return file.tell()


def size(bench: Bench) -> None:
    if not (names := bench.chosen(workloads.COMPUTE)):
        return
    heading("Size", "workload", "pinball", "mapped files aside", "compressed input")
    for name in names:
        with bench.row_or_reason(name):
            before = set(bench.folder.iterdir())
            command = bench.prepare(name)
            inputs = set(bench.folder.iterdir()) - before
            given = sum(len(zstandard.compress(each.read_bytes(), 1)) for each in inputs)
            recording = Recorded(bench, name, command).recording
            sizes = recording.stat().st_size, size_without_objects(recording), given
            row(name, *(f"{size / 1e6:,.2f} MB" for size in sizes))


def packing(bench: Bench) -> None:
    heading("Packing", "command", "pinball", "packed")
    source = workloads.PROGRAMS / "threads.c"
    commands: dict[str, Command] = {
        "`ls /`": [workloads.tool("ls"), "/"],
        "`python3 -c pass`": bench.prepare("start"),
        "`gcc -O2 threads.c`": [workloads.tool("gcc"), "-O2", "-pthread", source],
    }
    for title, command in commands.items():
        with bench.row_or_reason(title):
            workload = Recorded(bench, "packing", command)
            whole = workload.recording.stat().st_size
            workload.pinball("pack", workload.recording)
            row(title, megabytes(whole), megabytes(workload.recording.stat().st_size))


def memory(bench: Bench) -> None:
    title = "Peak memory of all processes, beyond the program's own"
    heading(title, "workload", "native", "record", "replay", "pinball")
    name = f"read {2 * bench.scale:g} GiB"
    with bench.row_or_reason(name):
        result = bench.round(workloads.reader(bench.folder, bench.scale), watch_memory=True)
        own = result.native.peak_memory
        peaks = result.record.peak_memory, result.replay.peak_memory
        extra = (f"{(peak - own) / 1e6:+,.0f} MB" for peak in peaks)
        row(name, megabytes(own), *extra, megabytes(result.size))
