"""The binary formats, read as their own readers read them."""

import struct
from collections import defaultdict
from typing import NamedTuple

import pyarrow
import pyarrow.parquet
import pytest
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TrackEvent
from traced import Traced


class TestParquet:
    @pytest.mark.parametrize("what", ["syscalls", "calls", "blocks", "instructions", "memory"])
    def test_it_holds_what_json_lines_holds(self, flow, what):
        words = () if what == "syscalls" else ("--lines", "--image", "flow")
        table = pyarrow.parquet.read_table(flow.file("t.parquet", "--what", what, *words))
        assert table.to_pylist() == flow.rows(what, *words) != []

    def test_row_groups_are_bounded_and_repeatable(self, threads):
        path = threads.file("many.parquet", "--what", "instructions")
        again = threads.trace("--what", "instructions", "--format", "parquet").stdout
        assert path.read_bytes() == again
        file = pyarrow.parquet.ParquetFile(path)
        sizes = [file.metadata.row_group(at).num_rows for at in range(file.num_row_groups)]
        assert sum(sizes) == threads.info["instructions"] and max(sizes) <= 1 << 19 < sum(sizes)
        assert pyarrow.types.is_dictionary(file.schema_arrow.field("function").type)

    def test_an_empty_trace_has_its_columns(self, branches):
        path = branches.file("empty.parquet", "--what", "memory", "--length", 1)
        table = pyarrow.parquet.read_table(path)
        assert table.num_rows == 0 and "is_write" in table.column_names


class Span(NamedTuple):
    start: int
    end: int | None
    tid: int
    thread_name: str
    name: str
    details: dict


def read_timeline(path):
    """Slices in the order in which they end, then those that never do; and instants."""
    tracks, names, stacks = {}, {}, defaultdict(list)
    slices, instants, latest = [], [], 0
    packets = Trace.FromString(path.read_bytes()).packet
    assert packets[0].sequence_flags == packets[0].SEQ_INCREMENTAL_STATE_CLEARED
    for packet in packets:
        names |= {entry.iid: entry.name for entry in packet.interned_data.event_names}
        if packet.HasField("track_descriptor"):
            tracks[packet.track_descriptor.uuid] = packet.track_descriptor
        if not packet.HasField("track_event"):
            continue
        assert packet.timestamp >= latest
        event, latest = packet.track_event, packet.timestamp
        track, stack = tracks[event.track_uuid], stacks[event.track_uuid]
        assert tracks[track.parent_uuid].process.pid == track.thread.pid
        details = {each.name: each.string_value for each in event.debug_annotations}
        if event.type == TrackEvent.TYPE_SLICE_END:
            slices.append(stack.pop()._replace(end=latest, details=details))
            continue
        thread = track.thread.tid, track.thread.thread_name
        span = Span(latest, None, *thread, names[event.name_iid], details)
        (stack if event.type == TrackEvent.TYPE_SLICE_BEGIN else instants).append(span)
    return slices + [span for stack in stacks.values() for span in stack], instants


class TestPerfetto:
    def test_calls_are_nested_slices(self, flow):
        slices, instants = read_timeline(flow.file("calls.pftrace", "--what", "calls"))
        leavings = [row for row in flow.rows("calls") if row["event"] == "leave"]
        assert not instants
        for span, row in zip(slices, leavings, strict=True):
            assert (span.start, span.end) == (
                row["position"] - row["instructions"],
                row["position"],
            )
            assert (row["function"] or row["image"]) in span.name
        assert {"left_by": "unwind"} in [span.details for span in slices if span.name == "escape"]

    def test_processes_share_one_clock(self, pipeline):
        slices, instants = read_timeline(pipeline.file("syscalls.pftrace"))
        processes = pipeline.info["processes"]
        assert {(span.tid, span.thread_name) for span in slices} == {
            (process["pid"], process["program"].rpartition("/")[2]) for process in processes
        }
        assert all(span.end > span.start for span in slices)
        assert instants[-1].start == pipeline.info["instructions"]
        assert {"SIGCHLD", "exited with 0"} == {instant.name for instant in instants}
        assert {"call": 'write(1, "hello\\n", 6)', "result": "6"} in [s.details for s in slices]

    def test_a_call_lasts_while_other_threads_run(self, threads):
        slices = read_timeline(threads.file("calls.pftrace", "--what", "calls"))[0]
        outer, inner = (next(s for s in slices if s.name == name) for name in ("ask", "count_to"))
        assert outer.tid != inner.tid and outer.start < inner.start < inner.end < outer.end


SP, FLAGS, IP = 6, 25, 26


class Record(NamedTuple):
    pc: int
    is_branch: int
    taken: int
    writes: list[int]
    reads: list[int]
    stores: list[int]
    loads: list[int]

    @property
    def kind(self):
        """By ChampSim's rules."""
        sp, flags, ip = (number in self.reads for number in (SP, FLAGS, IP))
        other, writes_sp = bool(set(self.reads) - {SP, FLAGS, IP}), SP in self.writes
        rules = {
            None: IP not in self.writes,
            "jump": not (sp or flags or other),
            "indirect jump": other and not (sp or ip or flags),
            "conditional": ip and (flags or other) and not (sp or writes_sp),
            "call": sp and ip and writes_sp and not (flags or other),
            "indirect call": sp and ip and other and writes_sp and not flags,
            "return": sp and writes_sp and not ip,
        }
        return next((kind for kind, holds in rules.items() if holds), "other")


def read_records(path):
    return [
        Record(*r[:3], *([*filter(None, part)] for part in (r[3:5], r[5:9], r[9:11], r[11:])))
        for r in struct.iter_unpack("<QBB2B4B2Q4Q", path.read_bytes())
    ]


BRANCHES = {
    "loop_twice": ("conditional", [1, 0]),
    "jrcxz_taken": ("conditional", [1]),
    "jne_not_taken": ("conditional", [0]),
    "je_to_next": ("conditional", [1]),
    "loope_not_taken": ("conditional", [0]),
    "jump_direct": ("jump", [1]),
    "jump_register": ("indirect jump", [1]),
    "jump_relative": ("indirect jump", [1]),
    "jump_stack": ("indirect jump", [1]),
    "call_direct": ("call", [1]),
    "call_register": ("indirect call", [1]),
    "call_relative": ("indirect call", [1]),
    "call_stack": ("indirect call", [1]),
    "call_indexed": ("indirect call", [1]),
    "return_plain": ("return", [1] * 5),
    "return_popping": ("return", [1]),
    "store_relative": (None, [0]),
    "lea_relative": (None, [0]),
    "push_register": (None, [0]),
    "copy_string": (None, [0]),
    "system_call": (None, [0]),
}


@pytest.fixture(scope="module")
def labelled(branches):
    records = read_records(branches.file("all.champsim"))
    assert len(records) == branches.info["instructions"]
    return {name: [r for r in records if r.pc == pc] for name, pc in branches.addresses().items()}


class TestChampSim:
    @pytest.mark.parametrize("label", BRANCHES)
    def test_the_kind_of_branch(self, labelled, label):
        kind, taken = BRANCHES[label]
        found = [(record.kind, record.is_branch, record.taken) for record in labelled[label]]
        assert found == [(kind, kind is not None, each) for each in taken]

    def test_registers(self, labelled):
        expected = {
            "lea_relative": (set(), {7}),
            "push_register": ({10, SP}, {SP}),
            "add_to_memory": ({7}, {FLAGS}),
            "loop_twice": ({IP, 9}, {IP, 9}),
            "call_indexed": ({IP, SP, 11, 12}, {IP, SP}),
            "vector_add": ({65, 66}, {66}),
        }
        firsts = {label: labelled[label][0] for label in expected}
        assert {label: ({*r.reads}, {*r.writes}) for label, r in firsts.items()} == expected

    def test_it_agrees_with_the_other_traces(self, tmp_path):
        traced = Traced.built(tmp_path, "midway.c", "-static")
        instructions, accesses = traced.rows("instructions"), defaultdict(list)
        for row in traced.rows("memory"):
            accesses[row["position"], row["pc"], row["is_write"]].append(row["address"])
        for record, row in zip(read_records(traced.file("t.champsim")), instructions, strict=True):
            stores, loads = (accesses.pop((row["position"], row["pc"], w), []) for w in (1, 0))
            assert (record.pc, record.stores, record.loads) == (row["pc"], stores[:2], loads[:4])
            steers = row["mnemonic"].split()[-1].startswith(("j", "call", "ret", "loop"))
            assert record.is_branch == steers and record.kind != "other"
        assert len(accesses) == 1, "only the first half of the string has no instruction"

    def test_a_limit_to_one_function_leaves_gaps(self, flow):
        pcs = {row["pc"] for row in flow.rows("instructions", "--function", "work")}
        part = read_records(flow.file("work.champsim", "--function", "work"))
        assert part == [r for r in read_records(flow.file("all.champsim")) if r.pc in pcs] != []

    def test_the_busiest_thread_is_chosen(self, threads):
        main, other = threads.info["processes"][0]["threads"]
        result = threads.trace("--format", "champsim")
        assert f"thread {other['tid']} ".encode() in result.stderr
        assert len(result.stdout) == 64 * other["instructions"]
        result = threads.trace("--format", "champsim", "--thread", main["tid"])
        assert (len(result.stdout), result.stderr) == (64 * main["instructions"], b"")
