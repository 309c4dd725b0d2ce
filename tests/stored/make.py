"""Records the stored pinballs of the present format. Those of a released format never change."""

import hashlib
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pinballs

HERE = Path(__file__).parent
PINBALL = Path(sys.executable).parent / "pinball"
FLAGS = "-O1", "-static", "-nostdlib", "-ffreestanding", "-fno-stack-protector", "-mno-red-zone"
RECORDINGS = {
    "all": ["--slice", "20000", "--", "./tour", "all"],
    "crash": ["--sensor", "stealtime:::TOTAL", "--", "./tour", "crash"],
    "stopped": ["--max-size", "50k", "--", "./tour", "endless"],
}


def pinball(*words, cwd):
    return subprocess.run([PINBALL, *words], cwd=cwd, env={}, capture_output=True, check=False)


def main():
    folder = HERE / f"format-{pinballs.FORMAT}"
    folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="tour-") as work:
        subprocess.run(["gcc", *FLAGS, HERE / "tour.c", "-o", "tour"], cwd=work, check=True)
        printed = {
            name: pinball("record", "-o", f"{name}.pinball", "--cpu", "x86-64-v2", *words, cwd=work)
            for name, words in RECORDINGS.items()
        }
        window = "--start", "2000", "--warmup", "1000", "--length", "20000"
        pinball("slice", "all.pinball", *window, "-o", "region.pinball", cwd=work)
        expected = {}
        for name in *RECORDINGS, "region":
            path = Path(shutil.copyfile(f"{work}/{name}.pinball", folder / f"{name}.pinball"))
            replayed = pinball("replay", path, cwd=work)
            assert name not in printed or printed[name].stdout.startswith(replayed.stdout)
            expected[name] = {
                "status": replayed.returncode,
                "output": hashlib.sha256(replayed.stdout).hexdigest(),
                "info": pinballs.verify(path),
            }
    (folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    main()
