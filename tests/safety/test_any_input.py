"""The properties that `make fuzz` explores, on a fixed sample of inputs."""

import random

import pytest
from safety import properties

ROUNDS = {
    properties.reader: 150,
    properties.player: 64,
    properties.replies: 48,
    properties.forms: 5000,
    properties.packets: 20,
}
# What the fuzzers have found.
FOUND = {
    "a region that starts before its warm-up": (properties.player, "4ce9fbc19ac142c89a580d"),
    "sensors, but no process": (properties.player, "6b407767e925dddf09c1fe"),
    "damage before any process": (properties.player, "0808c9017373696d700008030b00036f69"),
    "a replay that counts nothing": (properties.replies, "0e0c81de031205"),
}


@pytest.mark.parametrize("name", FOUND)
def test_inputs_that_once_failed(name, tmp_path):
    check, data = FOUND[name]
    check(bytes.fromhex(data), tmp_path)


def mutated(data, choose):
    """The first byte stays, for it says how to take the rest."""
    data = bytearray(data)
    for _ in range(choose.randint(1, 4)):
        at = choose.randint(1, len(data))
        data[at : at + choose.choice([0, 1, 1, 1, 2])] = choose.randbytes(choose.choice([1, 1, 5]))
    return bytes(data)


@pytest.mark.parametrize("check", ROUNDS, ids=lambda check: check.__name__)
def test_seeded_inputs(check, tmp_path):
    choose, seeds = random.Random(0), properties.SEEDS[check]
    for number in range(ROUNDS[check]):
        data = mutated(seeds[number % len(seeds)], choose)
        print(data.hex())
        check(data, tmp_path)
