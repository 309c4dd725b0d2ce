"""One batch, from its arguments to its merged result."""

import contextlib
import copy
import os
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

from pinballs import PinballError
from replay._analysis._subscription import Subscription
from replay._batch import _members
from replay._batch._cache import Cache
from replay._batch._job import Job, Outcome
from replay._batch._members import Member
from replay._batch._merging import Merger, Weight
from replay._batch._plugins import Entry, PluginLike, entries_of
from replay._batch._pool import run_here
from replay._errors import UsageError
from replay.cli._loader import running_plugins
from replay.cli._reports import plain


@dataclass(frozen=True, kw_only=True)
class Settings:
    jobs: int | None = None
    scheduler: str | None = None
    cache: str | None = None
    redo: bool = False
    with_warmup: bool = False
    keys: Sequence[str] = ()
    debug_folders: Sequence[str] = ()


class Summary(TypedDict):
    merged: dict[str, Any]
    estimate: dict[str, Any] | None
    missing_weight: float
    errors: list[str]
    pinballs: list[Member]


class Batch:
    def __init__(
        self,
        places: Iterable[str],
        plugins: Iterable[PluginLike],
        settings: Settings,
        notify: Callable[[str], None],
    ) -> None:
        if settings.jobs is not None and settings.jobs < 1:
            raise UsageError("the number of jobs must be at least 1")
        self._settings, self._notify = settings, notify
        self.members = _members.members_of(places)
        self._entries = entries_of(list(plugins), self.members[0]["path"])
        if not self._entries:
            raise UsageError("no plugin is named\n`pinball plugins` lists those that are installed")
        for entry in self._entries:
            Subscription(entry.plugin, None)  # a misspelt hook would fail every pinball

    def _job(self, member: Member) -> Job:
        region = None if self._settings.with_warmup else member["region"]
        folders = [os.path.abspath(each) for each in self._settings.debug_folders]
        return Job(member["path"], region["warmup"] if region else 0, folders)

    def _outcomes(self, jobs: list[Job]) -> Generator[tuple[Job, Outcome], None, None]:
        most, address = self._settings.jobs, self._settings.scheduler
        if address is None or not jobs:
            return run_here(jobs, self._entries, most)
        from replay._batch._cluster import run_on_cluster

        return run_on_cluster(jobs, self._entries, most, address, self._notify)

    def run(self, on_done: Callable[[Member], None] = lambda member: None) -> Summary:
        cache = Cache(self._settings.cache, self._entries, self._notify)
        waiting: dict[str, Member] = {}

        def settle(member: Member, outcome: Outcome) -> None:
            member["reports"], member["error"] = outcome.reports, outcome.error
            member["warnings"] = list(outcome.warnings)
            on_done(member)

        for member in self.members:
            if member["error"]:
                on_done(member)
            elif (kept := cache.find(self._job(member))) and not self._settings.redo:
                member["cached"] = True
                settle(member, kept)
            else:
                waiting[member["path"]] = member
        longest_first = sorted(waiting.values(), key=lambda each: -(each["instructions"] or 0))
        with contextlib.closing(self._outcomes(list(map(self._job, longest_first)))) as outcomes:
            for job, outcome in outcomes:
                cache.keep(job, outcome)
                settle(waiting[job.path], outcome)
        return self._summary()

    def _merge(self, entry: Entry, good: list[Member], whole: int | None) -> Any:
        """With `whole`, the instructions of the run, it is the estimate."""
        reports = [(each["reports"] or {})[entry.label] for each in good]
        weights = [
            Weight(each["share"], whole and each["share"] * whole / (each["instructions"] or 1))
            for each in good
        ]
        if own := getattr(entry.plugin, "estimate_run" if whole else "merge_reports", None):
            numbers = [each.factor if whole else each.share for each in weights]
            with running_plugins():
                return plain(own(copy.deepcopy(reports), numbers))
        if hasattr(entry.plugin, "merge_reports"):
            return None  # the usual rules do not suit it
        return Merger(weights, self._settings.keys).merge(reports)

    def _summary(self) -> Summary:
        _members.set_shares(self.members)
        good = _members.succeeded(self.members)
        run = None if self._settings.with_warmup else _members.common_run(self.members)
        errors = []

        def merge_all(whole: int | None) -> dict[str, Any]:
            merged = dict.fromkeys(entry.label for entry in self._entries)
            for entry in self._entries if good else ():
                try:
                    merged[entry.label] = self._merge(entry, good, whole)
                except PinballError as error:
                    errors.append(f"cannot merge the reports of {entry.label}: {error}")
            return merged

        return Summary(
            merged=merge_all(None),
            estimate=merge_all(run["whole"]) if run else None,
            missing_weight=_members.missing_weight(self.members),
            errors=errors,
            pinballs=self.members,
        )
