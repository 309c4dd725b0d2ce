"""The worst-case bounds of the functions that were asked for, as `pinball wcet` gives them."""

import dataclasses
from collections.abc import Callable, Sequence

from pinballs import PinballError
from replay._errors import UsageError
from replay._report._figures import Data
from replay._report._observation import Options
from replay.wcet import _words, analyse
from replay.wcet._calls import Calls
from replay.wcet._charts import HEIGHT, WIDTH, charts


def _data(function: str, calls: Calls) -> Data:
    if not calls.has_samples:
        return {"name": function, "missing": calls.why_none().replace("\n", "; ")}
    analysis = analyse(calls.samples())
    scale, slowest = _words.Scale(analysis), analysis.samples.slowest
    return {
        **_words.as_json(analysis),
        "overview": _words.overview(analysis, scale),
        "verdict": _words.verdict(analysis),
        "curve": analysis.fit and _words.describe_fit(analysis.fit, scale),
        "headings": _words.bound_headings(analysis),
        "rows": [_words.bound_cells(bound, scale) for bound in analysis.bounds],
        "where": _words.slowest(analysis),
        "commands": _words.commands(slowest) if slowest else [],
        "size": [WIDTH, HEIGHT],
        "charts": charts(analysis),
    }


class WorstCases:
    def __init__(self, functions: Sequence[str], event: str, options: Options) -> None:
        self._event, self._options = event, options
        self._all = {function: self._calls(function) for function in functions}

    def _calls(self, function: str) -> Calls:
        options = self._options
        scope = dataclasses.replace(options.scope, function=function)
        return Calls(scope, self._event, options.processor, debug_folders=options.debug_folders)

    def of(self, path: str, progress: Callable[[int, int], None] | None) -> list[Data]:
        """Replays the pinball for each function."""
        found = []
        for function, everywhere in self._all.items():
            calls = self._calls(function)
            try:
                calls.replay(path, progress)
            except PinballError as error:
                if isinstance(error, UsageError):  # the report's own replay tells of the others
                    raise
            everywhere.include(calls)
            found.append(_data(function, calls))
        return found

    def merged(self) -> list[Data]:
        return [_data(function, calls) for function, calls in self._all.items()]
