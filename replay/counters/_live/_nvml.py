"""NVIDIA's GPUs, through nvidia-ml-py."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from importlib import import_module
from typing import Any, NamedTuple

from replay.counters._component import EventInfo, Meter, Target
from replay.counters._live._files import Devices, Readers

_WHOLE_DEVICE = "of the whole device, not of the program alone"


class _Quantity(NamedTuple):
    unit: str
    description: str
    function: str
    """After `nvmlDeviceGet`."""
    constant: str | None = None
    """Its second argument."""
    field: str | None = None
    """Of its result."""
    is_level: bool = True


_QUANTITIES = {
    "power": _Quantity("mW", "Power", "PowerUsage"),
    "total_energy_consumption": _Quantity("mJ", "Energy", "TotalEnergyConsumption", is_level=False),
    "temperature": _Quantity("°C", "Temperature", "Temperature", "NVML_TEMPERATURE_GPU"),
    "gpu_utilization": _Quantity("%", "Time running kernels", "UtilizationRates", field="gpu"),
    "memory_utilization": _Quantity("%", "Time using memory", "UtilizationRates", field="memory"),
    "allocated_memory": _Quantity("bytes", "Memory in use", "MemoryInfo", field="used"),
    "sm_clock": _Quantity("MHz", "Multiprocessor clock", "ClockInfo", "NVML_CLOCK_SM"),
    "memory_clock": _Quantity("MHz", "Memory clock", "ClockInfo", "NVML_CLOCK_MEM"),
    "fan_speed": _Quantity("%", "Fan speed", "FanSpeed"),
}


def _ask(nvml: Any, device: object, quantity: _Quantity) -> int:
    name = f"nvmlDeviceGet{quantity.function}"
    # NVML is retiring nvmlDeviceGetTemperature, but older drivers lack its successor.
    functions = [getattr(nvml, each) for each in (name, f"{name}V") if hasattr(nvml, each)]
    arguments = [getattr(nvml, quantity.constant)] if quantity.constant else []
    try:
        answer = functions[0](device, *arguments)
    except nvml.NVMLError_FunctionNotFound:
        answer = functions[-1](device, *arguments)
    return int(getattr(answer, quantity.field) if quantity.field else answer)


def _reading(nvml: Any, device: object, quantity: _Quantity) -> int | None:
    try:
        return _ask(nvml, device, quantity)
    except nvml.NVMLError:
        return None


_Sensor = tuple[EventInfo, Callable[[], int | None]]


def _sensors_of(nvml: Any, index: int) -> list[_Sensor]:
    try:
        device = nvml.nvmlDeviceGetHandleByIndex(index)
        model = re.sub(r"[^\w.-]", "_", nvml.nvmlDeviceGetName(device))
    except nvml.NVMLError:  # lost, or another user's
        return []
    sensors: list[_Sensor] = []
    for name, quantity in _QUANTITIES.items():
        problem = None
        try:
            _ask(nvml, device, quantity)
        except nvml.NVMLError as error:
            problem = f"NVML answers: {error}; `nvidia-smi -q` shows what this GPU reports"
        event = EventInfo(
            f"nvml:::{model}:device_{index}:{name}",
            quantity.unit,
            f"{quantity.description}, GPU {index}",
            problem,
            quantity.is_level,
            _WHOLE_DEVICE,
        )
        sensors.append((event, partial(_reading, nvml, device, quantity)))
    return sensors


class Nvml(Devices):
    name = "nvml"

    @cached_property
    def _sensors(self) -> list[_Sensor] | str:
        """Or why there are none. NVML stays open, since starting it can take seconds."""
        try:
            nvml = import_module("pynvml")
        except ImportError:
            return "nvidia-ml-py is not installed; run `pip install 'pinball-replay[nvml]'`"
        try:
            nvml.nvmlInit()
            count = nvml.nvmlDeviceGetCount()
        except nvml.NVMLError as error:
            return f"NVML answers: {error}; it needs an NVIDIA GPU and its driver"
        sensors = [sensor for index in range(count) for sensor in _sensors_of(nvml, index)]
        return sensors or "NVML finds no GPU that this user may use; check with `nvidia-smi`"

    def events(self) -> list[EventInfo]:
        if isinstance(self._sensors, str):
            return self.absence("Power, energy, temperature and load of GPUs", self._sensors)
        return [event for event, _ in self._sensors]

    def open(self, names: Sequence[str], target: Target) -> Meter:
        assert not isinstance(self._sensors, str)
        readers = {event.name: reader for event, reader in self._sensors}
        return Readers([readers[name] for name in names])
