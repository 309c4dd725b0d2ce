"""The folder that the results go to."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator
from typing import TextIO

from pinballs import PinballError
from replay._errors import UsageError

VECTORS, TRACES = "vectors.bb", "champsim.csv"
_OF_REGIONS = re.compile(rf"region-[0-9]+\.(pinball|champsim\.xz)|{re.escape(TRACES)}")
_OF_EVERY_RUN = re.compile(r"regions\.(simpts|weights|labels|csv)|phases\.svg|vectors\.bb")


class Folder:
    def __init__(self, path: str, source: str) -> None:
        self._path = path
        self.holds_source = False
        """Whether the source is its vector file."""
        with self._reporting(path):
            names = os.listdir(path) if os.path.lexists(path) else []
        self._stale = list(filter(_OF_REGIONS.fullmatch, names))
        self._earlier = [*self._stale, *filter(_OF_EVERY_RUN.fullmatch, names)]
        for name in self._earlier:
            with contextlib.suppress(OSError):
                if os.path.samefile(self.path_of(name), source):
                    if name != VECTORS:
                        raise UsageError(
                            f"the results would replace {source}\nchoose another folder with -o"
                        )
                    self.holds_source = True

    def path_of(self, name: str) -> str:
        return os.path.join(self._path, name)

    def region_file(self, cluster: int, suffix: str) -> str:
        return self.path_of(f"region-{cluster}.{suffix}")

    @contextlib.contextmanager
    def writing(self, name: str) -> Iterator[TextIO]:
        """After a failure, the folder is as it was."""
        path, is_new = self.path_of(name), not os.path.lexists(self._path)
        draft = f"{path}.{os.getpid()}.part"
        try:
            with self._reporting(path):
                os.makedirs(self._path, exist_ok=True)
                with open(draft, "w", encoding="utf-8", errors="backslashreplace") as file:
                    yield file
                os.replace(draft, path)
        except BaseException:
            with contextlib.suppress(OSError):
                os.unlink(draft)
                if is_new:
                    os.rmdir(self._path)
            raise

    def write(self, name: str, parts: Iterable[str]) -> None:
        with self.writing(name) as file:
            file.writelines(parts)

    def remove_stale(self) -> int:
        """An earlier run's files would be taken to go with the new vectors. Counts its regions."""
        for path in (self.path_of(name) for name in self._earlier if name != VECTORS):
            with self._reporting(path), contextlib.suppress(FileNotFoundError):
                os.unlink(path)
        return len(self._stale)

    @contextlib.contextmanager
    def _reporting(self, path: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise PinballError(
                f"cannot write {path}: {error.strerror}\nchoose another folder with -o"
            ) from None
