"""Plugins that keep what their hooks are given, as the tuples that truth.py makes."""

import itertools

import replay


def _rows(batch, *names):
    columns = [getattr(batch, name).tolist() for name in names]
    assert len(batch) > 0 and all(len(column) == len(batch) for column in columns)
    return zip(*columns, strict=True)


def _instructions(batch):
    for *row, number in _rows(batch, "position", "pc", "size", "instruction"):
        instruction = batch.code[number]
        assert instruction.pc == row[1]
        yield *row, instruction.bytes


def _branches(batch):
    for *row, kind in _rows(batch, "position", "pc", "target", "taken", "kind"):
        yield *row, replay.BranchKind(kind).name


def _calls(batch):
    for *row, kind in _rows(batch, "position", "pc", "function", "is_return", "depth", "kind"):
        yield *row, replay.CallKind(kind).name


def _counts(counts):
    columns = (getattr(counts, name).tolist() for name in ("pc", "instructions", "size", "count"))
    return [(counts.position, counts.length, list(zip(*columns, strict=True)))]


ROWS_OF = {
    "instructions": _instructions,
    "memory": lambda batch: _rows(batch, "position", "pc", "address", "size", "is_write"),
    "branches": _branches,
    "blocks": lambda batch: _rows(batch, "position", "pc", "instructions", "size"),
    "block_counts": _counts,
    "calls": _calls,
    "slice": lambda piece: [(piece.position, piece.instructions)],
}


class Observer(replay.Plugin):
    """Reads the columns only after the replay, since a batch can be kept."""

    def __init__(self, hooks, scope, interval):
        self.scope, self.interval = scope, interval
        self.batches = {hook: [] for hook in hooks}

    def rows(self, hook):
        return [row for batch in self.batches[hook] for row in ROWS_OF[hook](batch)]


def observer(*hooks, interval=1000, **scope):
    """A plugin with just these hooks."""

    def keeper(hook):
        return lambda self, batch: self.batches[hook].append(batch)

    kind = type("Observer", (Observer,), {f"on_{hook}": keeper(hook) for hook in hooks})
    return kind(hooks, replay.Scope(**scope), interval)


def shown(row):
    if isinstance(row, tuple | list):
        return f"({', '.join(map(shown, row))})"
    if isinstance(row, bytes):
        return row.hex(" ")
    return hex(row) if isinstance(row, int) and row >= 1 << 20 else str(row)


def assert_same(found, expected, what, describe=lambda row: ""):
    """Shows the first difference: pytest takes minutes to compare lists as long as these."""
    if found == expected:
        return
    pairs = enumerate(itertools.zip_longest(found, expected))
    at, pair = next((at, pair) for at, pair in pairs if pair[0] != pair[1])
    lines = [f"{what}: {len(found)} rows for {len(expected)}, and row {at} differs"]
    for name, rows in ("found", found), ("expected", expected):
        lines += [f"{name}:", *(f"  {shown(row)}" for row in rows[max(at - 1, 0) : at + 2])]
    raise AssertionError("\n".join([*lines, *(describe(row) for row in pair if row)]))
