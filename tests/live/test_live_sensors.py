"""The readers of /sys and /proc, on trees laid out as the kernel's documentation says."""

import os
import sys
import time
from types import SimpleNamespace

import pytest
from live.machines import install, write_tree

from replay import UsageError
from replay.counters._live import Measurement, Sensors, _measurement, _steal, find_event
from replay.counters._live._hwmon import Hwmon
from replay.counters._live._net import Net
from replay.counters._live._nvml import Nvml
from replay.counters._live._powercap import Powercap, Rapl
from replay.counters._live._steal import StealTime

RANGE = 262_143_328_850
PACKAGE, HEAT = "rapl:::PACKAGE_ENERGY:PACKAGE0", "coretemp:::hwmon2:temp1_input"
ZONES = {
    "intel-rapl:0": "package-0",
    "intel-rapl:0:0": "core",
    "intel-rapl:0:1": "dram",
    "intel-rapl:1": "psys",
    "intel-rapl:2": "package-1",
    "intel-rapl:2:0": "dram",
    "intel-rapl-mmio:0": "package-0",
}
CHIPS = {
    "hwmon2/name": "coretemp",
    "hwmon2/temp1_input": 40_000,
    "hwmon2/temp1_label": "Core\x1b0",
    "hwmon2/temp1_max": 100_000,
    "hwmon2/temp2_input": 0,
    "hwmon2/temp2_fault": 1,
    "hwmon10/device/name": "board",
    "hwmon10/device/energy1_input": 5,
    "hwmon10/device/fan1_input": 900,
    "hwmon10/device/in0_input": "",
    "hwmon10/device/power1_average": 7_000_000,
}


@pytest.fixture
def sysfs(tmp_path, monkeypatch):
    for zone, name in ZONES.items():
        files = {"name": name, "energy_uj": RANGE - 100, "max_energy_range_uj": RANGE}
        write_tree(tmp_path / zone, files)
    write_tree(tmp_path, {"intel-rapl/enabled": 1, **CHIPS})
    install(monkeypatch, Rapl(tmp_path), Powercap(tmp_path), Hwmon(tmp_path))
    return tmp_path


def values(measurement):
    return [figure.value for figure in measurement.read().values()]


def test_zones_are_named_by_domain_and_package(sysfs):
    assert [event.name.removeprefix("rapl:::") for event in Rapl(sysfs).events()] == [
        "PACKAGE_ENERGY:PACKAGE0",
        "PP0_ENERGY:PACKAGE0",
        "DRAM_ENERGY:PACKAGE0",
        "PSYS_ENERGY:PACKAGE0",
        "PACKAGE_ENERGY:PACKAGE1",
        "DRAM_ENERGY:PACKAGE1",
    ]
    assert find_event("powercap:::ENERGY_UJ:ZONE0_SUBZONE1").description == "Energy used by dram"


def test_energy_counts_on_through_wraps(sysfs):
    with Measurement([PACKAGE, "powercap:::ENERGY_UJ:ZONE0"]) as measurement:
        for now, total in (50, 150), (RANGE - 1, RANGE + 99), (7, RANGE + 107):
            write_tree(sysfs, {"intel-rapl:0/energy_uj": now})
            assert values(measurement) == [total * 1000, total]


def test_wraps_between_readings_are_caught_by_polling(sysfs):
    write_tree(sysfs / "intel-rapl:0", {"max_energy_range_uj": 1000, "energy_uj": 900})
    with Measurement([PACKAGE]) as measurement:
        for now, total in (500, 600), (100, 1200):
            write_tree(sysfs, {"intel-rapl:0/energy_uj": now})
            while measurement._figures[PACKAGE].now() != total * 1000:
                time.sleep(0.005)
        assert values(measurement) == [1_200_000]


def test_a_failed_reading_is_no_zero(sysfs):
    with Measurement([PACKAGE]) as measurement:
        (sysfs / "intel-rapl:0/energy_uj").unlink()
        figure = measurement.read()[PACKAGE]
    assert (figure.value, figure.unavailable) == (None, "its reading failed")


@pytest.mark.skipif(os.geteuid() == 0, reason="root may read anything")
def test_a_forbidden_file_names_the_remedy(sysfs):
    (sysfs / "intel-rapl:0/energy_uj").chmod(0)
    assert "chmod a+r" in find_event(PACKAGE).unavailable


def test_hwmon_channels(sysfs):
    events = Hwmon(sysfs).events()
    assert [(e.name[11:], e.unit, e.is_level, not e.unavailable) for e in events] == [
        ("hwmon2:temp1_input", "m°C", True, True),
        ("hwmon2:temp2_input", "m°C", True, False),
        ("hwmon10:energy1_input", "uJ", False, True),
        ("hwmon10:fan1_input", "RPM", True, True),
        ("hwmon10:in0_input", "mV", True, False),
        ("hwmon10:power1_average", "uW", True, True),
    ]
    assert events[0].description == r"Temperature of Core\x1b0 (coretemp)"


def test_a_level_is_averaged_over_time(sysfs, monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr(_measurement, "time", clock)
    monkeypatch.setattr(_measurement, "_LEVEL_POLL_SECONDS", 1000)
    with Measurement([HEAT]) as measurement:
        write_tree(sysfs, {"hwmon2/temp1_input": 60_000})
        clock.monotonic = lambda: 1
        measurement.read()
        clock.monotonic = lambda: 4
        heat = measurement.read(reset=True)[HEAT]
        assert (heat.value, heat.minimum, heat.maximum) == (57_500, 40_000, 60_000)
        assert measurement.read()[HEAT].minimum == 60_000


def test_sensors_give_counts_so_far_and_levels_now(sysfs):
    sensors = Sensors(None, os.getpid())
    write_tree(sysfs, {"intel-rapl:0/energy_uj": 1, "hwmon2/temp1_input": -5})
    (sysfs / "hwmon10/device/power1_average").unlink()
    kinds = [(event.name, event.unit, event.is_level) for event in sensors.events]
    found = dict(zip(kinds, sensors.read(), strict=True))
    sensors.close()
    assert found[PACKAGE, "nJ", False] == 101_000
    assert found[HEAT, "m°C", True] == -5
    assert found["coretemp:::hwmon10:power1_average", "uW", True] is None
    assert {("stealtime:::TOTAL", "us", False), ("net:::lo:rx:bytes", "bytes", False)} < set(found)


def test_absent_sensors_say_why_and_misspelt_ones_suggest(sysfs, monkeypatch):
    with pytest.raises(UsageError, match=f"did you mean {PACKAGE}"):
        find_event("rapl:::PACKAGE_ENERGI:PACKAGE0")
    install(monkeypatch, Rapl(sysfs / "none"))
    with pytest.raises(UsageError, match="modprobe intel_rapl_msr"):
        Sensors([PACKAGE], os.getpid())


def test_steal_and_the_time_corrected_for_it(tmp_path, monkeypatch):
    def set_time(seconds, busy, stolen):
        half = f"{busy // 2} 0 0 500 9 0 0 {stolen // 2} 0 0"
        text = f"cpu  {busy} 0 0 1000 18 0 0 {stolen} 0 0\ncpu0 {half}\ncpu1 {half}\nctxt 5"
        write_tree(tmp_path, {"stat": text})
        monkeypatch.setattr(_steal, "time", SimpleNamespace(monotonic_ns=lambda: seconds * 10**9))

    set_time(0, 10, 10)
    names = [f"stealtime:::{name}" for name in ("TOTAL", "CPU1", "ELAPSED", "CORRECTED")]
    meter = StealTime(tmp_path / "stat").open(names, None)
    before = meter.read()
    set_time(1, 160, 60)  # both processors lose a quarter of the second
    changes = [now - then for now, then in zip(meter.read(), before, strict=True)]
    assert changes == [500_000, 250_000, 1_000_000, 750_000]


def test_network_columns(tmp_path):
    row = " ".join(map(str, range(1, 17)))
    write_tree(tmp_path, {"dev": f"Inter-| Receive | Transmit\n face |bytes\n  eth0:{row}"})
    net = Net(tmp_path / "dev")
    names = [event.name for event in net.events()]
    assert (names[0], names[-1]) == ("net:::eth0:rx:bytes", "net:::eth0:tx:dropped")
    assert net.open(names, None).read() == [1, 2, 3, 4, 9, 10, 11, 12]


class FakeNvml:
    """The part of pynvml that is used, for one GPU without a fan."""

    NVML_TEMPERATURE_GPU, NVML_CLOCK_SM, NVML_CLOCK_MEM = 0, 1, 2
    NVMLError = type("NVMLError", (Exception,), {})
    NVMLError_FunctionNotFound = type("NVMLError_FunctionNotFound", (NVMLError,), {})

    def __init__(self):
        self.energy = 9000
        self.nvmlInit = lambda: None
        self.nvmlDeviceGetCount = lambda: 1
        self.nvmlDeviceGetHandleByIndex = lambda index: object()
        self.nvmlDeviceGetName = lambda handle: "Tesla T4"
        self.nvmlDeviceGetPowerUsage = lambda handle: 70_000
        self.nvmlDeviceGetTotalEnergyConsumption = lambda handle: self.energy
        self.nvmlDeviceGetTemperatureV = lambda handle, sensor: [61][sensor]
        self.nvmlDeviceGetUtilizationRates = lambda handle: SimpleNamespace(gpu=93, memory=12)
        self.nvmlDeviceGetMemoryInfo = lambda handle: SimpleNamespace(total=9, free=5, used=4)
        self.nvmlDeviceGetClockInfo = lambda handle, type: [300, 1590, 5000][type]

    def nvmlDeviceGetTemperature(self, handle, sensor):
        raise self.NVMLError_FunctionNotFound("Function Not Found")

    def nvmlDeviceGetFanSpeed(self, handle):
        raise self.NVMLError("Not Supported")


def test_a_gpu(monkeypatch):
    monkeypatch.setitem(sys.modules, "pynvml", library := FakeNvml())
    install(monkeypatch, nvml := Nvml())
    with Measurement([event.name for event in nvml.events()]) as measurement:
        library.energy += 250
        assert values(measurement) == [70_000, 250, 61, 93, 12, 4, 1590, 5000, None]
    assert "Not Supported" in find_event("nvml:::Tesla_T4:device_0:fan_speed").unavailable


def test_without_the_gpu_library(monkeypatch):
    monkeypatch.setitem(sys.modules, "pynvml", None)
    assert "pinball-replay[nvml]" in Nvml().find("nvml:::A100:device_0:power").unavailable
