"""The outcomes of finished jobs, in a file each."""

import contextlib
import hashlib
import os
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from replay._batch._job import Job, Outcome
from replay._batch._plugins import Entry
from replay._batch._remote import own_version


def _default_folder() -> str:
    base = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return os.path.join(base, "pinball", "batch")


def _stamp(path: str) -> tuple[int, ...]:
    """Tells whether a pinball has changed while its job waited or ran."""
    with contextlib.suppress(OSError):
        status = os.stat(path)
        return status.st_ino, status.st_size, status.st_mtime_ns
    return ()


class Cache:
    """It keeps nothing if a plugin is an object, whose state it cannot know."""

    def __init__(
        self, folder: str | None, entries: Sequence[Entry], notify: Callable[[str], None]
    ) -> None:
        self._folder, self._notify = Path(folder or _default_folder()), notify
        self._recipes = {each.label: each.recipe for each in entries if each.recipe}
        self._is_usable = len(self._recipes) == len(entries)
        sources = [(label, recipe.sources) for label, recipe in self._recipes.items()]
        common = own_version(), os.environ.get("PINBALL_DEBUG_PATH"), sources
        self._common = hashlib.sha256(ascii(common).encode()).digest()
        self._places: dict[str, tuple[Path, tuple[int, ...]]] = {}

    def _place(self, job: Job) -> Path:
        stamp = _stamp(job.path)
        with open(job.path, "rb") as file:
            digest = hashlib.file_digest(file, "sha256")
        options = [recipe.options_for(job.path) for recipe in self._recipes.values()]
        digest.update(self._common + ascii((options, job._replace(path=""))).encode())
        place = self._folder / f"{digest.hexdigest()}.json"
        self._places[job.path] = place, stamp
        return place

    def find(self, job: Job) -> Outcome | None:
        """Must come before `keep`."""
        with contextlib.suppress(OSError):
            outcome = Outcome.decode(self._place(job).read_bytes()) if self._is_usable else None
            if outcome and list(outcome.reports or ()) == list(self._recipes):
                return outcome
        return None

    def keep(self, job: Job, outcome: Outcome) -> None:
        if not self._is_usable or job.path not in self._places:
            return
        place, stamp = self._places[job.path]
        if outcome.error or _stamp(job.path) != stamp:
            with contextlib.suppress(OSError):
                place.unlink()
            return
        try:
            self._write(place, outcome.encode())
        except OSError as error:
            self._is_usable = False
            self._notify(
                f"warning: cannot keep results in {self._folder}: {error.strerror}\n"
                "a rerun will do all the work again; choose another folder with --cache"
            )

    def _write(self, place: Path, data: bytes) -> None:
        """A kill leaves the old file or the new one. What a crash cuts short does not decode."""
        self._folder.mkdir(parents=True, exist_ok=True)
        descriptor, draft = tempfile.mkstemp(dir=self._folder, suffix=".part")
        try:
            with open(descriptor, "wb") as file:
                file.write(data)
            os.replace(draft, place)
        finally:
            Path(draft).unlink(missing_ok=True)
