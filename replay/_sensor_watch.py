"""Reads sensors at a steady pace while a program is recorded."""

import os
import struct
import threading
import time
from collections import deque
from collections.abc import Sequence

from pinballs import Writer, records
from replay._errors import UsageError
from replay.counters._live import Sensors

_SHORTEST_GAP, _LONGEST_GAP = 0.02, 1.0
_GAPS_SO_FAR = 200  # a gap is this part of the time that has passed, within those bounds


class SensorWatch:
    """Start it before the recorder, so that the events of a process follow that and the program."""

    def __init__(self, names: Sequence[str]) -> None:
        self._sensors = Sensors(list(dict.fromkeys(names)) or None, os.getpid())
        events = self._sensors.events
        if not events:
            self._sensors.close()
            raise UsageError(
                "this machine has no sensor that can be read\n`pinball counters --list` says why"
            )
        description = records.Sensors(
            [each.name.encode(errors="replace") for each in events],
            [each.unit.encode(errors="replace") for each in events],
            [b"level" if each.is_level else b"count" for each in events],
        )
        self._waiting: deque[records.Record] = deque([description])
        self._is_over = threading.Event()
        self._read()
        self._thread = threading.Thread(target=self._keep_reading, daemon=True)
        self._thread.start()

    def _read(self) -> None:
        values = [
            value if value is not None and abs(value) < 2**63 else records.NO_READING
            for value in self._sensors.read()
        ]
        packed = struct.pack(f"<{len(values)}q", *values)
        self._waiting.append(records.Readings(time.monotonic_ns(), packed))

    def _keep_reading(self) -> None:
        start, gap = time.monotonic(), _SHORTEST_GAP
        while not self._is_over.wait(gap):
            self._read()
            gap = min(max((time.monotonic() - start) / _GAPS_SO_FAR, _SHORTEST_GAP), _LONGEST_GAP)

    def stop(self) -> None:
        """Takes the last reading."""
        if not self._is_over.is_set():
            self._is_over.set()
            self._thread.join()
            self._read()

    def write_to(self, writer: Writer) -> None:
        while self._waiting:
            writer.write(self._waiting.popleft())

    def close(self) -> None:
        self.stop()
        self._sensors.close()
