"""All that is made from a machine's stream, in the order in which plugins get it."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

from replay._analysis._batching import Batching
from replay._analysis._counters import Counters
from replay._analysis._following import Following
from replay._analysis._metering import Metering
from replay._analysis._stage import Stage
from replay._analysis._subscription import Audience, Subscription
from replay._images import Image
from replay._state import Process, Space
from replay._stream import Decoder, Stretch


class Streams:
    def __init__(
        self, stage: Stage, decoders: WeakKeyDictionary[Space, Decoder], counters: Counters
    ) -> None:
        self.batching = Batching(stage, decoders)
        self.following = Following(stage, self.batching)
        self.metering = Metering(stage, decoders, counters, self.batching, self.following)

    def prepare(self, process: Process, tid: int, audience: Audience) -> float:
        """Before each run of the machine. Returns the position at which it must pause."""
        end = self.metering.prepare(process, tid, audience)
        return process.position if self.following.prepare(tid, audience) else end

    def ran(self, process: Process, tid: int, stretch: Stretch, audience: Audience) -> None:
        readers = sum(len(each.batch_hooks) + bool(each.demand) for each in audience)
        has_one_reader = readers == 1 and stretch.is_untouched
        self.batching.ran(process, tid, stretch, audience, self.following)
        self.metering.ran(process, stretch, has_one_reader)

    def unload(self, process: Process, image: Image) -> None:
        self.metering.flush_process(process)
        self.following.retire(process, image)

    def end_thread(self, process: Process, tid: int, owners: Sequence[Subscription]) -> None:
        self.metering.end_thread(process, tid)
        self.following.cut(process, tid, owners)

    def close(self, process: Process, last_tid: int, owners: Sequence[Subscription]) -> None:
        self.batching.cut_blocks(process, last_tid, owners)
        self.metering.close(process, owners)
        for tid in process.threads:
            self.following.cut(process, tid, owners)
