"""Writes the records again, without the dropped pages and in larger chunks."""

from collections.abc import Iterable, Iterator, Mapping

from pinballs import Writer, records
from replay._pack._layout import Layout
from replay._regions._pages import Ranges

# A debugger decodes a chunk again whenever it goes back, and that takes time for each record.
_CHUNK_BYTES, _CHUNK_RECORDS = 8 << 20, 1 << 14


def _remains(record: records.ObjectWrite, dropped: Ranges) -> Iterator[records.ObjectWrite]:
    key, offset, data = record
    done, end = offset, offset + len(data)
    for gap_start, gap_end in (*dropped.within(offset, len(data)), (end, end)):
        if done < gap_start:
            yield records.ObjectWrite(key, done, data[done - offset : gap_start - offset])
        done = gap_end


def _hidden(mapping: records.Map, dropped: Ranges) -> Iterator[records.Protect]:
    shift, access = mapping.address - mapping.offset, mapping.access & records.SHARED
    for start, end in dropped.within(mapping.offset, mapping.size):
        yield records.Protect(mapping.pid, start + shift, end - start, access)


def without(
    dropped: Mapping[int, Ranges], every: Iterable[records.Record]
) -> Iterator[records.Record]:
    layout = Layout()
    for record in every:
        if isinstance(record, records.ObjectWrite) and record.object_id in dropped:
            yield from _remains(record, dropped[record.object_id])
            continue
        yield record
        layout.apply(record)
        for mapping in layout.opened_by(record):
            if mapping.object_id in dropped:
                yield from _hidden(mapping, dropped[mapping.object_id])


def write_all(writer: Writer, every: Iterable[records.Record]) -> None:
    chunk, count = bytearray(), 0
    for record in every:
        chunk += records.encode(record)
        count += 1
        if len(chunk) >= _CHUNK_BYTES or count == _CHUNK_RECORDS:
            writer.write_chunk(bytes(chunk))
            chunk, count = bytearray(), 0
    if chunk:
        writer.write_chunk(bytes(chunk))
