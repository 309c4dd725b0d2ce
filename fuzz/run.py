"""Fuzz each target in turn. The exit status is 1 if any finds a fault.

Corpora, logs and the inputs that fail are kept in build/fuzz/TARGET/.
"""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

import msgpack

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
TRACER = ROOT / "tracer"
sys.path.insert(0, str(ROOT / "tests"))

from safety import crafted, properties  # noqa: E402

from pinballs import records  # noqa: E402
from replay._stream._forms import _PACKED_FORM, describe  # noqa: E402
from replay.debug._races._rules import RULES  # noqa: E402

X86 = [f"x86/{name}.c" for name in ("decode", "operands", "traits", "xstate")]
C_TARGETS = {
    "decoder": X86,
    "effects": [
        *(f"sandbox/{name}.c" for name in ("apply", "memory", "threads")),
        *("runtime/code_map.c", "runtime/crc32.c", "x86/xstate.c"),
    ],
    "models": ["models/*.c", "models/costs/*.c", *X86],
    "races": ["models/races/*.c", "models/base.c"],
}
PYTHON_TARGETS = {check.__name__: seeds for check, seeds in properties.SEEDS.items()}
LONGEST_INPUTS = {"decoder": 20, "forms": 15, "models": 400, "player": 21, "replies": 13}
FLAGS = [
    *("-std=gnu11", "-D_GNU_SOURCE", "-g", "-O1", "-fwrapv", "-fno-pie", "-no-pie"),
    *("-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all"),
    f"-Wl,--defsym=image_start={crafted.RUNTIME:#x}",
]
# Each kind of branch, and each shape of access.
ENCODINGS = """90 c3 e800000000 eb00 7400 e200 ffe0 ffd0 ff10 0f05 cc 50 5b c9 8b07 48890424 f0ff07
8b0500000000 648b00 678b00 8b04d8 f3aa f348a5 67f3a4 f3a6 a5 d7 480fab07 660fa307 0f01fc 0fae27
0fae2f 0fae07 660ff7c1 c4e2752c00 c4e2759004d8 62f27d49900488 62f17c491000 62f17c595800
62f27d498a00 62f17f497f00 c8000002""".split()  # noqa: SIM905


def braced(values):
    return "{" + ", ".join(map(str, map(int, values))) + "}"


def write_tables(folder):
    rows = []
    for code in map(bytes.fromhex, ENCODINGS):
        forms = describe(code)
        packed = b"".join(_PACKED_FORM.pack(*form) for form in forms)
        rows.append(f"{{{braced(code)}, {len(code)}, {len(forms)}, {braced(packed or [0])}}},\n")
    (folder / "encodings.inc").write_text("".join(rows))
    rules = sorted(set(RULES.values()))
    (folder / "rules.inc").write_text("".join(f"{braced(rule)},\n" for rule in rules))


def build(name, folder):
    if not shutil.which("clang"):
        sys.exit("the targets in C need clang and libFuzzer: apt install clang libclang-rt-dev")
    write_tables(folder)
    sources = [path for pattern in C_TARGETS[name] for path in sorted(TRACER.glob(pattern))]
    paths = [f"-I{TRACER}", f"-I{folder}", "-o", folder / name, HERE / f"{name}.c", *sources]
    subprocess.run(["clang", *FLAGS, *paths], check=True)
    return [folder / name]


def seeds_of(name):
    if name == "effects":
        operations = [
            *((6, 1, 0), (7, 0), (8, 0, 1), (9, 4096, 8192, 5, 0, 0), (10, 4096, 4096)),
            *((11, 4096, 4096, 3), (12, 4096, 1 << 21, 3, 1 << 32), (13, 4096, 4096)),
            (3, 0, bytes(416), 2, bytes(256)),
        ]
        turns = [each.steps for each in crafted.busy_run() if isinstance(each, records.Steps)]
        return [*turns, *map(msgpack.packb, operations)]
    if name == "models":  # define a piece with one instruction and all probes, and run it
        return [bytes([0, 0, 16, 0x3F, 0, number, 1, 0, 0]) for number in range(len(ENCODINGS))]
    return PYTHON_TARGETS.get(name) or list(map(bytes.fromhex, ENCODINGS))


def fuzz(name, seconds, folder):
    """Returns whether it has found nothing."""
    corpus, log = folder / "corpus", folder / "log"
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds_of(name)):
        (corpus / f"seed-{number}").write_bytes(seed)
    python = [sys.executable, HERE / "python_target.py", name]
    options = f"-max_total_time={seconds}", "-timeout=20", f"-artifact_prefix={folder}/"
    # Left to itself, libFuzzer would take hours to try inputs of the length that matters.
    options += "-len_control=0", f"-max_len={LONGEST_INPUTS.get(name, 2048)}"
    command = [*(build(name, folder) if name in C_TARGETS else python), *options, corpus]
    with log.open("w") as file:
        status = subprocess.run(command, stdout=file, stderr=file).returncode
    lines = log.read_text(errors="replace").splitlines()
    print(f"{name}: {'FAILED' if status else lines[-1]}", flush=True)
    if status:
        print(*[line for line in lines if not line.startswith("#")][-45:], sep="\n")
    return not status


def main():
    names = [*C_TARGETS, *PYTHON_TARGETS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"of {', '.join(names)}")
    parser.add_argument("--seconds", type=int, default=90, help="for each (default: 90)")
    arguments = parser.parse_args()
    if unknown := set(arguments.targets) - set(names):
        parser.error(f"there is no target {unknown.pop()}")
    os.nice(19)
    results = [
        fuzz(name, arguments.seconds, ROOT / "build" / "fuzz" / name)
        for name in arguments.targets or names
    ]
    return not all(results)


if __name__ == "__main__":
    sys.exit(main())
