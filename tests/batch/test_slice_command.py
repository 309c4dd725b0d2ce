import json
import os

import pytest

import replay


def cut(command, source, *words, output="part.pinball"):
    return json.loads(command("slice", source, *words, "-o", output, "--json").out)


def stops(path, function):
    """By triggers, which share nothing with the search of `slice`."""
    plugin, calls = replay.Plugin(), []
    plugin.at_return(function, lambda done: calls.append((done.call.position, done.position + 1)))
    replay.run(path, [plugin])
    return sorted(calls)


@pytest.mark.parametrize("function, call", [("descend", 2), ("hand_over", 1), ("meet", 2)])
def test_a_call_spans_its_entry_and_its_return(command, parts, function, call):
    region = cut(command, parts, "--function", function, "--call", call)["region"]
    assert (region["start"], region["start"] + region["length"]) == stops(parts, function)[call - 1]


def test_a_slice_of_a_slice_knows_its_origin(command, parts, regions):
    made = cut(command, regions[0], "--start", 6000, "--length", 99, "--warmup", 7, "--weight", 2)
    found = [made["region"][key] for key in ("origin", "start", "length", "warmup", "weight")]
    assert found == [str(parts), 251_000, 99, 7, 2]


def test_a_region_knows_the_version_of_an_indirect_function(command, parts):
    start = stops(parts, "descend")[0][0]
    cut(command, parts, "--start", start)
    later = [(a - start, b - start) for a, b in stops(parts, "strchrnul") if a >= start]
    assert later and stops("part.pinball", "strchrnul") == later


def test_the_points_of_a_region_weigh_only_its_share(command, regions):
    command("simpoint", regions[0], "--interval", "5k", "-k", 2, "--regions", "-o", "points")
    members = replay.batch("points", ["icount"])["pinballs"]
    share = 20_000 / members[0]["region"]["whole"]
    assert sum(each["weight"] for each in members) == pytest.approx(share)
    assert "takes the rest of the run" in command("batch", "--plugin", "icount", "points").out


def test_a_slice_among_points_gives_no_estimate(command, parts, regions):
    cut(command, parts, "--start", 1000, "--length", 1000)
    out = command("batch", "--plugin", "icount", *regions, "part.pinball").out
    assert "no estimate" in out and "estimated" not in out


def test_the_last_instructions_are_those_of_the_crash(command, parts):
    out, err = command("slice", parts, "--last", 3000, "-o", "part.pinball")
    assert "which crashed" in err and "SIGSEGV" in out and "pinball explain part.pinball" in out
    out = command("explain", "part.pinball").out
    assert "in crash at parts.c" in out and "Nothing wrote it in this region" in out


@pytest.mark.parametrize(
    "words, message",
    [
        (("--start", "1G"), "past the end"),
        (("--start", 1, "--length", "1G"), "past the end"),
        (("--function", "descend", "--call", 7), "made 6 calls"),
        (("--function", "never"), "never called never"),
        (("--call", 1, "--length", 1), "needs a function"),
        (("--last", 0), "at least 1"),
        ((), "no region is named"),
    ],
)
def test_a_region_that_cannot_be_is_refused(command, parts, words, message):
    assert message in command("slice", parts, *words, "-o", "part.pinball", status=2).err
    assert not os.path.exists("part.pinball")


def test_the_input_is_never_overwritten(command, parts):
    assert "overwrite" in command("slice", parts, "--last", 1, "-o", parts, status=2).err


def test_commands_tell_the_warm_up_from_the_region(command, regions):
    path = regions[2]
    counts = json.loads(command("replay", path, "--plugin", "icount", "--json").err)["icount"]
    assert (counts["instructions"], counts["warmup"], counts["region"]) == (15_000, 5_000, 10_000)
    said = command("trace", path, "--start", 1000, "-o", "a.champsim").err
    assert "--warmup-instructions 4000 --simulation-instructions 10000" in said
    assert os.path.getsize("a.champsim") == 64 * 14_000
    assert "exited" not in command("trace", path, "--what", "syscalls").out
    for name in "counters", "sample", "profile":
        assert "leave out a warm-up of 5,000" in command(name, path).err
    page = json.loads(command("report", path, "--json").out)
    assert "without its warm-up of 5,000" in json.dumps(page)
    assert "reaches the region's end" in json.dumps(page) and "exits with" not in json.dumps(page)
    assert "lies in the region's warm-up" in command("counters", path, "--length", 9, status=2).err
    assert "the program went on" in command("explain", path).out
