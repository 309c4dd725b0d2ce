"""A pinball that is sound as a file, but whose contents have been changed."""

import io

import pytest
from support import build, pinball, record

import pinballs
import replay
from pinballs import records, steps

SOURCE = r"""
#include <string.h>
#include <unistd.h>

__attribute__((noinline)) static long spin(long turns)
{
    for (volatile long i = 0; i < turns; i++)
        continue;
    long result = 39; /* getpid */
    __asm__ volatile("syscall" : "+a"(result) : : "rcx", "r11");
    return result;
}

int main(void)
{
    char input[16];
    if (read(0, input, sizeof input) != 12)
        return 1;
    spin(input[5]);
    return write(1, input + 6, 6) != 6;
}
"""
INPUT = b"input9hello\n"


@pytest.fixture
def original(tmp_path):
    (tmp_path / "spin.c").write_text(SOURCE)
    record(build(tmp_path / "spin.c", tmp_path), cwd=tmp_path, stdin=INPUT)
    return tmp_path / "run.pinball"


def rewrite(original, change):
    altered = original.with_name("altered.pinball")
    with pinballs.Reader(original) as reader, altered.open("wb") as file:
        writer = pinballs.Writer(file)
        for each in reader.records():
            writer.write(change(each))
        writer.finish()
    return altered


def with_steps(change):
    def change_record(each):
        if not isinstance(each, records.Steps):
            return each
        return each._replace(steps=steps.encode(map(change, steps.decode(each.steps))))

    return change_record


def with_input(data):
    return with_steps(
        lambda step: step._replace(data=data) if getattr(step, "data", None) == INPUT else step
    )


def test_an_unchanged_copy_replays(original):
    output = io.BytesIO()
    assert replay.run(rewrite(original, with_input(INPUT)), stdout=output) == 0
    assert output.getvalue() == b"hello\n"


def test_an_input_that_changes_the_path_is_named_in_full(original):
    altered = rewrite(original, with_input(b"input1hello\n"))
    result = pinball("replay", altered.name, cwd=original.parent, status=125)
    message = result.stderr.decode()
    tid = pinballs.verify(original)["processes"][0]["pid"]
    assert result.stdout == b"" and f"diverges in thread {tid}" in message
    assert " in spin" in message and "instruction: syscall" in message
    assert "expected:    a system call at position" in message
    assert "found:       a system call at position" in message
    pinball("verify", altered.name, cwd=original.parent, status=0)
    pinball("verify", "--replay", altered.name, cwd=original.parent, status=1)


def test_an_input_that_changes_only_the_output_is_caught_before_it_is_printed(original):
    output = io.BytesIO()
    with pytest.raises(replay.DivergenceError, match="6 bytes of output"):
        replay.run(rewrite(original, with_input(b"input9jello\n")), stdout=output)
    assert output.getvalue() == b""


def test_a_changed_register_is_caught_at_the_next_event(original):
    def spoil(step):
        is_start = isinstance(step, steps.Registers) and len(step.values) == len(steps.REGISTERS)
        return steps.Registers({**step.values, 15: 1}) if is_start else step

    with pytest.raises(replay.DivergenceError, match="registers with the checksum"):
        replay.run(rewrite(original, with_steps(spoil)))


def test_a_feature_that_the_processor_lacks_is_named(original):
    def demand(each):
        return each._replace(features=[b"avx9000"]) if isinstance(each, records.Start) else each

    with pytest.raises(replay.PinballError, match=r"avx9000, which this processor lacks\n.*--cpu"):
        replay.run(rewrite(original, demand))


def test_a_mapping_over_the_code_cache_is_refused(original):
    def collide(each):
        return each._replace(address=0x70000000) if isinstance(each, records.Map) else each

    with pytest.raises(pinballs.DamagedError):
        replay.run(rewrite(original, collide))
