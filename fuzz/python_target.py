"""Fuzzes one of tests/safety/properties.py: python_target.py NAME [options of libFuzzer]"""

import itertools
import shutil
import sys
import tempfile
from pathlib import Path

import atheris

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from safety import properties

check = getattr(properties, sys.argv.pop(1))

with tempfile.TemporaryDirectory(prefix="pinball-fuzz-") as scratch:
    numbers = itertools.count()

    def try_one(data: bytes) -> None:
        folder = Path(scratch, str(next(numbers)))
        folder.mkdir()
        try:
            check(data, folder)
        finally:
            shutil.rmtree(folder)

    # The commands import lazily, and only what has been imported can be instrumented.
    for seed in properties.SEEDS[check]:
        try_one(seed)
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] not in ("pinballs", "replay"):
            continue
        owners = [module, *(each for each in vars(module).values() if isinstance(each, type))]
        for function in {id(each): each for o in owners for each in vars(o).values()}.values():
            if getattr(function, "__module__", "") == name and hasattr(function, "__code__"):
                atheris.instrument_func(function)
    atheris.Setup(sys.argv, try_one)
    atheris.Fuzz()
