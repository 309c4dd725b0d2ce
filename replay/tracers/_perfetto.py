"""Perfetto's own format: protobuf packets of track events. An instruction lasts a nanosecond.

The few messages that are needed are encoded here, because a protobuf library would build an object
for each event.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from replay.tracers._output import Output
from replay.tracers._tracer import escape

BEGIN, END, INSTANT = 1, 2, 3

# The numbers of fields in perfetto_trace.proto, by message.
_TRACE_PACKET = 1
_PACKET_TIME, _PACKET_SEQUENCE, _PACKET_EVENT = 8, 10, 11
_PACKET_INTERNED, _PACKET_FLAGS, _PACKET_TRACK = 12, 13, 60
_EVENT_CATEGORY, _EVENT_ANNOTATION, _EVENT_TYPE, _EVENT_NAME, _EVENT_TRACK = 3, 4, 9, 10, 11
_TRACK_ID, _TRACK_PROCESS, _TRACK_THREAD, _TRACK_PARENT = 1, 3, 4, 5
_PROCESS_PID, _PROCESS_NAME = 1, 6
_THREAD_PID, _THREAD_TID, _THREAD_NAME = 1, 2, 5
_INTERNED_CATEGORIES, _INTERNED_NAMES = 1, 2
_STRING_ID, _STRING_TEXT = 1, 2
_ANNOTATION_TEXT, _ANNOTATION_NAME = 6, 10
_STARTS_SEQUENCE, _USES_INTERNED = 1, 2


def _varint(value: int) -> bytes:
    encoded = bytearray()
    while value > 0x7F:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    encoded.append(value)
    return bytes(encoded)


def _number(field: int, value: int) -> bytes:
    return _varint(field << 3) + _varint(value)


def _header(field: int, size: int) -> bytes:
    return _varint(field << 3 | 2) + _varint(size)


def _message(field: int, *parts: bytes) -> bytes:
    body = b"".join(parts)
    return _header(field, len(body)) + body


def _text(field: int, value: str) -> bytes:
    return _message(field, value.encode())


_SEQUENCE = _number(_PACKET_SEQUENCE, 1)


def _time_fields(times: NDArray[np.int64]) -> NDArray[np.void]:
    """All of one size: a varint may have leading zeros."""
    width = len(_varint(int(times.max())))
    fields = np.empty((len(times), 1 + width), np.uint8)
    fields[:, 0] = _PACKET_TIME << 3
    fields[:, 1:] = times[:, None] >> np.arange(0, 7 * width, 7) & 0x7F
    fields[:, 1:-1] |= 0x80
    return fields.view(f"V{1 + width}").ravel()


class Timeline:
    def __init__(self, output: Output, process_names: Mapping[int, str]) -> None:
        self._output, self._process_names = output, process_names
        self._is_begun = False
        self._tracks: dict[tuple[int, int | None], int] = {}
        self._interned: dict[tuple[int, str], int] = {}

    def event(
        self, pid: int, tid: int, kind: int, name: str = "", category: str = "", **details: str
    ) -> bytes:
        """An event that lacks only its time, for `add` and `add_many`."""
        parts = [_number(_EVENT_TYPE, kind), _number(_EVENT_TRACK, self._track(pid, tid))]
        if name:
            parts.append(_number(_EVENT_NAME, self._intern(_INTERNED_NAMES, name)))
            parts.append(_number(_EVENT_CATEGORY, self._intern(_INTERNED_CATEGORIES, category)))
        parts += [
            _message(_EVENT_ANNOTATION, _text(_ANNOTATION_NAME, key), _text(_ANNOTATION_TEXT, text))
            for key, text in details.items()
        ]
        return _SEQUENCE + _number(_PACKET_FLAGS, _USES_INTERNED) + _message(_PACKET_EVENT, *parts)

    def add(self, time: int, event: bytes) -> None:
        self._write(event, _number(_PACKET_TIME, time))

    def add_many(self, times: NDArray[np.int64], events: list[bytes], index: NDArray[Any]) -> None:
        """Adds `events[index[i]]` at `times[i]`."""
        endings = _time_fields(times)
        starts = [_header(_TRACE_PACKET, len(e) + endings.itemsize) + e for e in events]
        pieces = [b""] * (2 * len(times))
        pieces[0::2] = np.array(starts, object).take(index).tolist()
        pieces[1::2] = endings.tolist()
        self._output.write(b"".join(pieces))

    def close(self) -> None:
        self._begin()

    def _begin(self) -> None:
        if not self._is_begun:
            self._is_begun = True
            self._write(_SEQUENCE, _number(_PACKET_FLAGS, _STARTS_SEQUENCE))

    def _write(self, *parts: bytes) -> None:
        self._begin()
        self._output.write(_message(_TRACE_PACKET, *parts))

    def _intern(self, table: int, text: str) -> int:
        if (table, text) not in self._interned:
            number = self._interned[table, text] = len(self._interned) + 1
            entry = _message(table, _number(_STRING_ID, number), _text(_STRING_TEXT, text))
            self._write(_SEQUENCE, _message(_PACKET_INTERNED, entry))
        return self._interned[table, text]

    def _track(self, pid: int, tid: int | None) -> int:
        if (pid, tid) not in self._tracks:
            name = escape(self._process_names.get(pid, "?"))
            if tid is None:
                about = _message(
                    _TRACK_PROCESS, _number(_PROCESS_PID, pid), _text(_PROCESS_NAME, name)
                )
            else:
                ids = _number(_THREAD_PID, pid) + _number(_THREAD_TID, tid)
                about = _number(_TRACK_PARENT, self._track(pid, None))
                about += _message(_TRACK_THREAD, ids, _text(_THREAD_NAME, name))
            number = self._tracks[pid, tid] = len(self._tracks) + 1
            self._write(_SEQUENCE, _message(_PACKET_TRACK, _number(_TRACK_ID, number), about))
        return self._tracks[pid, tid]
