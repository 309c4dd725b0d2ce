"""How functions are asked for, and how they are shown."""

import pytest

from replay._profiling._filter import matcher
from replay._profiling._functions import Function
from replay._profiling._text import _names


@pytest.mark.parametrize(
    ("pattern", "name", "matches"),
    [
        ("deep", "int deep<4>(int)", True),
        ("deep<4>", "int deep<4>(int)", True),
        ("deep<3>", "int deep<4>(int)", False),
        ("std::*", "void std::sort<int*>(int*, int*)", True),
        ("Table::find", "Table<int>::find[abi:cxx11](int) const [clone .isra.0]", True),
        ("parse", "(anonymous namespace)::parse(char const*)", True),
        ("parse", "parse.constprop.0.isra.0", True),
        ("main", "main.parse", False),
    ],
)
def test_patterns(pattern, name, matches):
    assert matcher(pattern)(Function(name)) == matches


def test_long_names_are_shortened_and_stay_apart():
    rows = [
        {"name": f"sort<{'long, ' * 50}{last}>()", "image": "/a", "offset": offset}
        for offset, last in ((16, "int"), (32, "char"))
    ]
    assert _names(rows) == ["sort<...>()  (a+0x10)", "sort<...>()  (a+0x20)"]
