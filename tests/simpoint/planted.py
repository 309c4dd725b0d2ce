"""Vector files with known phases, and the command run in this process."""

import contextlib
import io
import json

import numpy as np

from replay.cli import main

INTERVAL = 1_000_000


def planted(schedule, seed=0, blocks=30):
    """A line for each entry, which names its phase. Neighbouring phases share half their blocks."""
    random = np.random.default_rng(seed)
    mixes = {phase: random.dirichlet(np.ones(blocks)) for phase in sorted(set(schedule))}
    lines = []
    for phase in schedule:
        counts = random.multinomial(INTERVAL, random.dirichlet(mixes[phase] * 5000))
        pairs = enumerate(counts, 1 + phase * blocks // 2)
        lines.append("T" + " ".join(f":{block}:{count}" for block, count in pairs) + "\n")
    return "".join(lines)


def simpoint(*words, status=0):
    """Its standard output and standard error."""
    output, errors = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(errors):
        assert main(["simpoint", *map(str, words)]) == status, errors.getvalue()
    return output.getvalue(), errors.getvalue()


def result_of(source, folder, *options):
    return json.loads(simpoint(source, "-o", folder, "--json", *options)[0])


def labels_in(folder):
    return [int(line.split()[0]) for line in (folder / "regions.labels").read_text().splitlines()]
