"""Makes the files that follow from the description in _api/."""

from pathlib import Path

from pintools_compat._generate import _cpp, _manual, _twin

_PACKAGE = Path(__file__).parent.parent


def files() -> dict[Path, str]:
    include = _PACKAGE / "include" / "pinball"
    return {
        include / "constants.h": _cpp.shared_constants(),
        include / "enumerations.H": _cpp.enumerations(),
        include / "calls.H": _cpp.calls(),
        include / "refusals.H": _cpp.refusals(),
        _PACKAGE / "_constants.py": _twin.constants(),
        _PACKAGE / "pin.py": _twin.calls(),
        _PACKAGE.parent / "docs" / "pintool-calls.md": _manual.page(),
    }
