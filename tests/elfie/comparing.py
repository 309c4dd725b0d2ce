"""Makes ELFies, runs them, and compares their instructions with those of their regions."""

import numpy as np
from support import describe, run

import pinballs
import replay
from replay._elfie import make
from replay._regions import Window, cut

NEVER_RUN = {"syscall", "cpuid", "rdtsc", "rdtscp", "rdrand", "rdpid"}


class Trace(replay.Plugin):
    def __init__(self, path):
        self._parts = []
        assert replay.run(path, [self]) is not None
        self.numbers = np.concatenate(self._parts)
        self.instructions = [self._code[number] for number in range(len(self._code))]

    def on_instructions(self, batch):
        self._parts.append(batch.instruction)
        self._code = batch.code

    def addresses(self, address_of):
        """Without the instructions for which `address_of` gives 0."""
        every = np.array([address_of(each) for each in self.instructions])[self.numbers]
        return every[every != 0]


def info_of(path):
    with pinballs.Reader(path) as reader:
        return reader.info()


def region_of(source, folder, start, length, warmup=0):
    path = folder / "region.pinball"
    cut(source, info_of(source)["processes"][0]["pid"], [Window(path, start, length, warmup)])
    return path


def elfie_of(region, folder, **options):
    return folder / "elfie", make(str(region), str(folder / "elfie"), **options)


def assert_runs(program, *launcher):
    result = run(*launcher, program, cwd=program.parent, timeout=20)
    assert (result.returncode, result.stdout, result.stderr) == (0, b"", b""), describe(result)


def assert_same_instructions(region, recording, made):
    """Each of the region's, in order, but for those whose effects are built in."""
    wanted, found = Trace(region), Trace(recording)
    own = set(wanted.instructions)
    expected = wanted.addresses(lambda each: each.pc * (each.mnemonic not in NEVER_RUN))
    actual = found.addresses(lambda each: each.pc if each in own else made.origins.get(each.pc, 0))
    np.testing.assert_array_equal(actual, expected)
    return len(found.numbers) - len(wanted.numbers)
