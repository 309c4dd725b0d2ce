"""The regions by address and count, in the 16 columns of LoopPoint's file."""

from collections.abc import Iterable

import numpy as np

from replay._simpoint._phases import Point
from replay._simpoint._profile import Marker, Profile
from replay._text import printable

_HEADER = (
    "# comment,thread-id,region-id,start-pc,start-image-name,start-image-offset,start-pc-count,"
    "end-pc,end-image-name,end-image-offset,end-pc-count,end-pc-relative-count,region-length,"
    "region-weight,region-multiplier,region-type"
)
_NOWHERE = Marker(0, "", 0, 0, np.zeros(0, np.int64))


def _place(marker: Marker) -> list[object]:
    # The readers of this file know no quoting.
    image = printable(marker.image).replace(",", "_") or "Unknown"
    return [f"{marker.pc:#x}", image, f"{marker.offset:#x}", marker.execution]


def _extent(profile: Profile, first: int, end: int) -> list[object]:
    """The columns for the slices from `first` up to `end`."""
    closing = profile.markers[end] if end < len(profile.markers) else _NOWHERE
    relative = closing.recent[end - first - 1] + 1 if closing.execution else 0
    length = profile.work[first:end].sum()
    return [*_place(profile.markers[first]), *_place(closing), relative, length]


def csv_text(profile: Profile, points: Iterable[Point], warmup: int) -> str:
    points, whole = list(points), int(profile.work.sum())
    rows: list[list[object]] = []
    for index, cluster, weight in points:
        multiplier = weight * whole / profile.work[index]
        name = f"cluster {cluster} from slice {index}", "global", cluster + 1
        share = f"{weight:.6f}", f"{multiplier:.6f}", "simulation"
        rows.append([*name, *_extent(profile, index, index + 1), *share])
    number = max(point.cluster for point in points) + 1
    for index, cluster, _ in points:
        if slices := profile.warmup_slices(index, warmup):
            number += 1
            name = f"Warmup for regionid {cluster + 1}", "global", number
            share = f"{0:.6f}", f"{0:.6f}", f"warmup:{cluster + 1}"
            rows.append([*name, *_extent(profile, index - slices, index), *share])
    return "".join(f"{line}\n" for line in [_HEADER, *(",".join(map(str, row)) for row in rows)])
