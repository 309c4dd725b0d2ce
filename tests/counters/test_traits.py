import subprocess

import iced_x86
import pytest
from support import require

from replay._costs._catalogue import METER_TALLIES, replay_events
from replay._costs._traits import TRAITS, traits
from replay._costs._transfers import TRANSFERS
from replay._stream._forms import describe

FLOAT = "floats vectors"
CLASSES = {
    "nopw (%rax,%rax)": "",
    "prefetcht0 (%rax)": "",
    "lea 8(%rax), %rbx": "integers",
    "add %eax, %ebx": "integers",
    "add %eax, (%rbx)": "integers loads stores",
    "lock add %eax, (%rbx)": "integers loads stores synchronisations",
    "mov 0x1000, %eax": "loads",
    "mov (,%rax,4), %eax": "loads",
    "mov %ebx, %eax": "",
    "xchg %ecx, %ebx": "",
    "xchg %ecx, (%rbx)": "loads stores synchronisations",
    "mfence": "synchronisations",
    "push (%rax)": "loads stores",
    "enter $8, $0": "stores",
    "enter $8, $2": "loads stores",
    "rep movsl": "loads stores",
    "cmpsl": "loads",
    "jne .": "conditionals",
    "loop .": "conditionals",
    "jrcxz .": "conditionals",
    "jmp .": "unconditionals",
    "jmp *(%rax)": "unconditionals indirects loads",
    "call .": "unconditionals calls stores",
    "call *%rax": "unconditionals calls indirects stores",
    "ret": "unconditionals returns loads",
    "syscall": "syscalls",
    "xbegin .": "",
    "movsd (%rax), %xmm0": "loads",
    "movq %rax, %xmm0": "",
    "cvttsd2si %xmm0, %eax": "",
    "ucomisd %xmm0, %xmm1": "",
    "movups %xmm0, (%rax)": "vectors stores",
    "pminsd %xmm0, %xmm1": "vectors",
    "vbroadcastss (%rax), %ymm0": "vectors loads",
    "subss %xmm0, %xmm1": "floats float_adds single_ops",
    "maxsd %xmm0, %xmm1": "floats double_ops",
    "divpd (%rax), %xmm1": f"{FLOAT} float_divides double_vectors double_ops=2 loads",
    "dpps $255, %xmm0, %xmm1": f"{FLOAT} single_vectors single_ops=8",
    "vmulps %ymm0, %ymm1, %ymm2": f"{FLOAT} float_multiplies single_vectors single_ops=8",
    "vfmadd231sd %xmm0, %xmm1, %xmm2": "floats float_fused double_ops=2",
    "vfnmsub132ps %zmm0, %zmm1, %zmm2{%k1}": f"{FLOAT} float_fused single_vectors single_ops=32",
    "vsqrtpd (%rax){1to8}, %zmm2": f"{FLOAT} float_roots double_vectors double_ops=8 loads",
    "fimull (%rax)": "floats float_multiplies other_ops loads",
    "fsin": "floats other_ops",
    "fxch": "",
}


def instructions_of(path, folder):
    subprocess.run([require("objcopy"), "-Obinary", "-j.text", path, folder / "text"], check=True)
    text = (folder / "text").read_bytes()
    return [text[each.ip : each.next_ip] for each in iced_x86.Decoder(64, text)]


def weights(code):
    return {name: weight for name, weight in zip(TRAITS, traits(code), strict=True) if weight}


def test_each_instruction_has_its_classes(tmp_path):
    source = "".join(f"{line}\n" for line in CLASSES).encode()
    subprocess.run([require("as"), "-o", tmp_path / "all.o"], input=source, check=True)
    found = map(weights, instructions_of(tmp_path / "all.o", tmp_path))
    for (line, classes), actual in zip(CLASSES.items(), found, strict=True):
        pairs = (word.partition("=") for word in classes.split())
        assert actual == {name: int(weight or 1) for name, _, weight in pairs}, line


def test_loads_and_stores_agree_with_memory_rows_over_libm(tmp_path):
    path = subprocess.check_output([require("gcc"), "-print-file-name=libm.so.6"], text=True)
    codes = sorted(set(instructions_of(path.strip(), tmp_path)))[::5]
    assert len(codes) > 2000
    for code in codes:
        found = weights(code)
        accesses = {"stores" if form.is_write else "loads" for form in describe(code)}
        assert found.keys() & {"loads", "stores"} == accesses, code.hex()
        assert ("floats" in found) == any(name.endswith("_ops") for name in found), code.hex()


@pytest.mark.parametrize("code", [b"", b"\x06", b"\x0f"])
def test_what_is_no_instruction_weighs_nothing(code):
    assert traits(code) == bytes(len(TRAITS))


def test_the_catalogue_and_the_tallies_cover_each_other():
    used = {tally for event in replay_events().values() for tally in event.formula}
    assert used - set(METER_TALLIES) == {*TRAITS, *TRANSFERS}
