"""perf's names, and the meter on a stand-in for a kernel with hardware counters."""

import errno
import os
import struct
from types import SimpleNamespace

import pytest
from live.machines import install, write_tree

from replay import UsageError
from replay.counters._component import Target
from replay.counters._live import (
    Measurement,
    _perf_call,
    _perf_meter,
    _perf_names,
    find_event,
    split_names,
)
from replay.counters._live._perf import Perf
from replay.counters._live._perf_call import Flag
from replay.counters._live._perf_names import encode

UNITS = {
    "cpu/type": 4,
    "cpu/format/event": "config:0-7,32-35",
    "cpu/format/umask": "config:8-15",
    "cpu/format/inv": "config:23",
    "cpu/format/ldlat": "config1:0-15",
    "cpu/events/mem-loads": "event=0xcd,umask=0x1,ldlat=3",
    "power/type": 9,
    "power/cpumask": "0,8",
    "power/format/event": "config:0-7",
    "power/events/energy-pkg": "event=0x02",
    "power/events/energy-pkg.scale": "2.3283064365386962890625e-10",
    "power/events/energy-pkg.unit": "Joules",
}


class Kernel:
    """It has four counters, of which the watchdog holds one."""

    def __init__(self):
        self.events, self.is_paranoid = {}, False

    def open_event(self, attributes, pid, cpu=-1, leader=-1):
        if self.is_paranoid and not attributes.flags & Flag.EXCLUDE_KERNEL:
            raise OSError(errno.EACCES, "Permission denied")
        descriptor = os.memfd_create("event")
        group = self.events[leader].group if leader >= 0 else []
        group.append(descriptor)
        self.events[descriptor] = SimpleNamespace(attributes=attributes, pid=pid, group=group)
        if not pid:  # a trial
            for member in group:
                self.count(member, 0, 1, len(group) <= 3)
        else:
            self.count(descriptor, 0, 0, 0)
        return descriptor

    def count(self, descriptor, *reading):
        os.pwrite(descriptor, struct.pack("<3Q", *reading), 0)

    def counting(self):
        return {number: event for number, event in self.events.items() if event.pid}


@pytest.fixture
def units(tmp_path):
    return write_tree(tmp_path, UNITS)


@pytest.fixture
def kernel(units, monkeypatch):
    kernel = Kernel()
    monkeypatch.setattr(_perf_call, "open_event", kernel.open_event)
    monkeypatch.setattr("fcntl.ioctl", lambda *_: 0)
    one_thread = SimpleNamespace(
        read=lambda file, size: os.pread(file, size, 0), close=os.close, listdir=lambda _: ["7"]
    )
    monkeypatch.setattr(_perf_meter, "os", one_thread)
    install(monkeypatch, Perf(units))
    return kernel


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("cpu-cycles", (0, 0, 0)),
        ("BRANCH-MISSES", (0, 5, 0)),
        ("ref-cycles", (0, 9, 0)),
        ("cs", (1, 3, 0)),
        ("L1-dcache-load-misses", (3, 0x10000, 0)),
        ("LLC-stores", (3, 0x102, 0)),
        ("iTLB-load-misses", (3, 0x10004, 0)),
        ("r01c2", (4, 0x1C2, 0)),
        ("cpu/event=0x28f,umask=3,inv/", (4, 0x2_0080_038F, 0)),
        ("cpu/mem-loads,ldlat=28/", (4, 0x1CD, 28)),
    ],
)
def test_encodings(units, name, expected):
    (attributes,) = encode(name, units).variants
    assert (attributes.type, attributes.config, attributes.config1) == expected


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("cpu/umsk=1/", "did you mean umask"),
        ("cpu/umask=256/", "8 bits"),
        ("cpu/umask=x/", "8 bits"),
    ],
)
def test_wrong_terms(units, name, message):
    with pytest.raises(UsageError, match=message):
        encode(name, units)


def test_commas_inside_a_name():
    names = ["PAPI_TOT_INS", "perf::cpu/event=1,umask=2/u", "perf::msr/tsc/", "io:::rchar"]
    assert split_names(", ".join(names) + ",") == names


def test_groups_are_as_large_as_can_run(kernel):
    names = [f"perf::r{code}" for code in range(1, 6)]
    with Measurement([*names, "perf::task-clock"], Target(7, is_held=True)):
        leaders = [e for number, e in kernel.counting().items() if e.group[0] == number]
        assert [len(leader.group) for leader in leaders] == [3, 2, 1]
        assert all(Flag.ENABLE_ON_EXEC | Flag.INHERIT in e.attributes.flags for e in leaders)


def test_multiplexed_counts_are_scaled_for_each_stretch(kernel):
    with Measurement(["PAPI_TOT_INS"]) as measurement:
        ((descriptor, event),) = kernel.counting().items()
        assert Flag.EXCLUDE_KERNEL in event.attributes.flags
        for reading, value, coverage in (
            ((100, 40, 10), 400, 0.25),
            ((130, 50, 20), 30, 1),
            ((130, 90, 20), None, 0),
        ):
            kernel.count(descriptor, *reading)
            figure = measurement.read(reset=True)["PAPI_TOT_INS"]
            assert (figure.value, figure.coverage) == (value, coverage)
    assert "never got a hardware counter" in figure.unavailable


def test_both_kinds_of_core_add_up(kernel, units):
    write_tree(units, {"cpu_core/type": 4, "cpu_atom/type": 10})
    with Measurement(["perf::instructions"]) as measurement:
        readings = {4 << 32 | 1: (70, 10, 6), 10 << 32 | 1: (20, 10, 4)}
        for descriptor, event in kernel.counting().items():
            kernel.count(descriptor, *readings[event.attributes.config])
        (figure,) = measurement.read().values()
    assert (figure.value, figure.coverage) == (90, 1)


def test_an_event_of_the_machine_is_summed_and_scaled(kernel):
    with Measurement(["perf::power/energy-pkg/"]) as measurement:
        for descriptor in kernel.counting():
            kernel.count(descriptor, 1 << 32, 5, 5)
        (figure,) = measurement.read().values()
    assert (figure.value, figure.unit) == (2_000_000_000, "nJ")


def test_what_an_unprivileged_user_is_told(kernel):
    kernel.is_paranoid = True
    assert "user mode only" in find_event("perf::page-faults").note
    for name in "perf::task-clock", "perf::page-faults:u":
        assert (find_event(name).unavailable, find_event(name).note) == (None, None)
    for name in "context-switches", "migrations", "page-faults:k", "cs:u", "task-clock:u":
        assert find_event(f"perf::{name}").unavailable


def test_a_machine_without_counters_points_to_the_replay(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOENT, "No such file or directory")

    monkeypatch.setattr(_perf_call, "open_event", refuse)
    install(monkeypatch, Perf(tmp_path))
    for name in "PAPI_TOT_CYC", "perf::cycles", "PAPI_FP_OPS":
        assert "pinball record" in find_event(name).unavailable


def test_tracepoints(kernel, units, monkeypatch):
    monkeypatch.setattr(_perf_names, "TRACEPOINTS", units / "tracing")
    assert "mount -t tracefs" in find_event("perf::sched:sched_switch").unavailable
    write_tree(units, {"tracing/sched/sched_switch/id": 316})
    with Measurement(["perf::sched:sched_switch"]):
        assert [event.attributes[:2] for event in kernel.counting().values()] == [(2, 316)]
