"""Live samples: from the real kernel, and from records built to IBS's documented layout."""

import contextlib
import math
import os
import signal
import struct
import time
from collections import Counter

import pytest
from live.machines import WORKERS, require_event, write_tree
from support import build

from pinballs import PinballError
from replay._sampling import _live_ibs
from replay._sampling._live import sample_command
from replay._sampling._live_collector import Collector
from replay._sampling._live_images import LoadedImages
from replay._sampling._live_ring import Kind, Ring, records_in
from replay._sampling._live_sources import sources
from replay.counters._live import _perf_names
from replay.counters._live._child import Child
from replay.counters._live._perf_call import Flag

LOAD, STORE, VALID = 1, 2, 1 << 17
FROM_L3, FROM_RAM = 0x42 << 5 | 3 << 33, 0x82 << 5 | 0xD << 33


@pytest.fixture(scope="module")
def workers(tmp_path_factory):
    return str(build(WORKERS, tmp_path_factory.mktemp("workers")))


def test_threads_and_children_are_sampled_and_named(workers):
    require_event("perf::cpu-clock")
    batches, hits = [], Counter()
    run = sample_command(["sh", "-c", f"{workers}; exit $?"], batches.append)
    for batch in batches:
        hits.update((batch.symbols.locate(pc).name, batch.pid, batch.tid) for pc in batch.pc)
    (child, in_child), (thread, in_thread) = sorted(hits.most_common(2))
    assert (run.exit_status, child[0], thread[0]) == (3, "in_child", "in_thread")
    assert child[1] == child[2] != thread[1] != thread[2]
    assert in_child + in_thread > 0.7 * hits.total()
    if run.event == "cpu-clock":
        assert not run.is_precise and batches[0].is_load is None is batches[0].cache_level


def test_a_small_ring_wraps_around_and_counts_its_losses(workers):
    require_event("perf::cpu-clock")
    *_, clock = sources(None, False, _perf_names.UNITS)
    attributes, cpu = clock.variants[0]._replace(sample_period=50_000), min(os.sched_getaffinity(0))
    with (
        Child(["sh", "-c", f"{workers}; kill -STOP $$; {workers}"]) as child,
        contextlib.closing(Ring(attributes, child.pid, cpu, pages=1)) as ring,
    ):
        os.sched_setaffinity(child.pid, {cpu})
        child.release()
        os.waitid(os.P_PID, child.pid, os.WSTOPPED)
        records = ring.drain()
        os.kill(child.pid, signal.SIGCONT)
        child.wait()
        records += ring.drain()
        assert ring.lost() > 100
    assert {record.kind for record in records} <= {*Kind, 4, 6}  # with EXIT and UNTHROTTLE
    assert sum(len(record.data) for record in records) > 1.9 * 4096


def test_a_file_that_changed_after_it_was_mapped_gives_no_names(workers):
    images = LoadedImages(())
    images.mapped(1, workers, 0x5000, 0x1000, time.monotonic_ns() - 3600 * 10**9)
    assert (images.of(1).images, images.unreadable) == ((), {workers})


def test_the_best_event_comes_first(tmp_path):
    formats = {"ibs_op/format/cnt_ctl": "config:19", "ibs_op/format/swfilt": "config2:0"}
    write_tree(tmp_path, {"ibs_op/type": 11, **formats})
    found = list(sources(1001, False, tmp_path))
    assert [(source.name, source.period, source.is_precise) for source in found] == [
        ("ibs_op", 992, True),
        ("ibs_op", 992, True),
        ("cycles:pp", 1001, True),
        ("cycles", 1001, False),
        ("cpu-clock", 10_000, False),
    ]
    (filtered,), (plain,) = found[0].variants, found[1].variants
    assert (filtered.type, filtered.config, filtered.config2) == (11, 1 << 19, 1)
    assert Flag.EXCLUDE_KERNEL in filtered.flags and not plain.flags


def test_fetches_need_their_unit(tmp_path, monkeypatch):
    monkeypatch.setattr(_perf_names, "UNITS", tmp_path)
    with pytest.raises(PinballError, match="ibs_fetch"):
        sample_command(["true"], print, of_fetches=True)


def record(kind, body):
    return struct.pack("<IHH", kind, 2, 8 + len(body)) + body


def sample(pc, rest=b"", moment=5):
    return record(9, struct.pack("<QIIQ", pc, 7, 8, moment) + rest)


def raw(capabilities, *registers):
    return struct.pack(f"<II{len(registers)}Q", 4 + 8 * len(registers), capabilities, *registers)


def op(pc, data=0, data3=0, address=0, weight=0, origin=0, target=0):
    registers = raw(1 << 5, 0, pc, data, 0, data3, address, 0, target)
    return sample(pc, struct.pack("<Q", address) + registers + struct.pack("<QQ", weight, origin))


def decoded(decode, *records):
    batches = []
    collector = Collector(decode, batches.append)
    collector.add(records_in(b"".join(records)), math.inf)
    collector.deliver()
    (batch,) = batches
    return batch, collector.outside


def test_ibs_ops():
    missed = LOAD | VALID | 1 << 7
    batch, outside = decoded(
        _live_ibs.decode_ops,
        op(1, 9 << 16 | 5, LOAD | VALID | 4 << 22, 0x1000),
        op(2, 0, STORE | VALID | 1 << 7 | 1 << 2 | 1 << 22, 0x2000),
        op(3, 0, missed | 1 << 20, 0x3000, 40, FROM_L3),
        op(4, 0, missed | 1 << 20 | 3 << 2, 0x4000, 300, FROM_RAM),
        op(5, 7 << 35, target=0x77),
        op(6, 1 << 37, address=0xBAD),
        op(7, 1 << 38),
        op(0xFFFF_FFFF_8100_0000),
    )
    assert (batch.pid, batch.tid, batch.pc.tolist(), outside) == (7, 8, [1, 2, 3, 4, 5, 6], 2)
    expected = {
        "is_load": [1, 0, 1, 1, 0, 0],
        "is_store": [0, 1, 0, 0, 0, 0],
        "address": [0x1000, 0x2000, 0x3000, 0x4000, 0, 0],
        "size": [8, 1, 0, 0, 0, 0],
        "cache_level": [1, 2, 3, 4, 0, 0],
        "tlb_level": [1, 2, 1, 3, 0, 0],
        "latency": [4, 0, 40, 300, 0, 0],
        "is_branch": [0, 0, 0, 0, 1, 1],
        "taken": [0, 0, 0, 0, 1, 0],
        "mispredicted": [0, 0, 0, 0, 1, 0],
        "target": [0, 0, 0, 0, 0x77, 0],
    }
    assert {name: getattr(batch, name).tolist() for name in expected} == expected


@pytest.mark.parametrize("is_zen4", [False, True])
def test_ibs_fetches(is_zen4):
    done = 3 << 49
    controls = done | 3 << 32, done | 90 << 32 | 1 << 51 | 1 << 58 | 1 << 55, 1 << 49
    records = (sample(64, raw(is_zen4 << 11, control, 64, 0)) for control in controls)
    batch, outside = decoded(_live_ibs.decode_fetches, *records)
    assert (batch.latency.tolist(), batch.tlb_level.tolist(), outside) == ([3, 90], [1, 2], 1)
    assert batch.cache_level.tolist() == [1, 3] if is_zen4 else batch.cache_level is None


def test_a_mapping_from_another_processor_comes_before_its_samples(workers):
    now = time.monotonic_ns()
    path = os.fsencode(workers).ljust(len(workers) // 8 * 8 + 8, b"\0")
    where = struct.pack("<IIQQQ32x", 7, 7, 0x5000, 0x1000, 0x1000)
    mapping = record(10, where + path + struct.pack("<IIQ", 7, 7, now))
    batch, _ = decoded(lambda words: {"pc": words[:, 1]}, sample(0x5010, moment=now + 1), mapping)
    assert batch.symbols.locate(0x5010).image.path == workers
