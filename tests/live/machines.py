"""Stand-ins for hardware, and the guard for tests that need the real perf_event."""

from pathlib import Path

import pytest

from replay.counters._live import _registry, find_event

WORKERS = Path(__file__).with_name("workers.c")


def write_tree(root, files):
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        # A reader on another thread must never find it half written.
        (root / "new").write_text(f"{content}\n")
        (root / "new").replace(path)
    return root


def install(monkeypatch, *components):
    """Puts them in the place of the built-in components of the same names."""
    real, by_name = _registry._built_in, {each.name: each for each in components}
    monkeypatch.setattr(_registry, "_built_in", lambda name: by_name.get(name) or real(name))


def require_event(name):
    if reason := find_event(name).unavailable:
        pytest.skip(reason)
