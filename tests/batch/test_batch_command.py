import json
import os
import shutil
import signal
import time
from pathlib import Path

import pytest
from support import PINBALL, finish, start

import replay
from replay import counters

FRAGILE = """
import os, signal
import replay

class Fragile(replay.Plugin):
    def __init__(self, how="raise"):
        self.how = how

    def on_finish(self):
        print("chatter")
        if self.region.cluster == 1 and self.how == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.region.cluster == 1:
            raise ValueError("no good")

    def report(self):
        return {"cluster_number": self.region.cluster}
"""
STUCK = """
import os, pathlib, time
import replay

class Stuck(replay.Plugin):
    def on_slice(self, piece):
        children = pathlib.Path(f"/proc/self/task/{os.getpid()}/children").read_text()
        with open("pids", "a") as file:
            print(os.getpid(), children, file=file)
        time.sleep(100)
"""


class Seen(replay.Plugin):
    count = 0

    def on_instructions(self, batch):
        self.count += len(batch)

    def report(self):
        return {self.count: "keys stay numbers", "count": self.count}


class Aware(Seen):
    def on_warmup_end(self):
        pass

    def merge_reports(self, reports, weights):
        return [[report["count"], weight] for report, weight in zip(reports, weights, strict=True)]


def batch(command, *words, status=0):
    return json.loads(command("batch", "--json", *words, status=status).out)


def test_only_a_plugin_that_knows_of_warm_up_sees_it(parts, regions):
    result = replay.batch(regions[0].parent, [Seen, Aware()])
    assert result["merged"]["Seen"]["count"] == pytest.approx(18_000)
    assert result["pinballs"][2]["reports"]["Seen"][10_000] == "keys stay numbers"
    assert result["merged"]["Aware"] == [[25_000, 0.5], [25_000, 0.3], [15_000, 0.2]]
    assert result["estimate"]["Seen"]["count"] == result["pinballs"][0]["region"]["whole"]
    assert result["estimate"]["Aware"] is None
    result = replay.batch(regions[2], [Seen], with_warmup=True)
    assert (result["merged"]["Seen"]["count"], result["estimate"]) == (15_000, None)


def test_counters_give_the_weighted_cpi_of_regions_of_unequal_length(command, regions):
    result = batch(command, "--plugin", "counters:events=IPC,CPI,model=l1d=4K:1", *regions)
    model = replay.Processor(l1d=(4096, 1))
    alone = [counters.count(each, "CPI", processor=model).events["CPI"].value for each in regions]
    cpi = 0.5 * alone[0] + 0.3 * alone[1] + 0.2 * alone[2]
    for part in "merged", "estimate":
        values = {row["name"]: row["value"] for row in result[part]["counters"]["events"]}
        assert (values["CPI"], values["IPC"]) == pytest.approx((cpi, 1 / cpi))
    assert values["PAPI_TOT_CYC"] == pytest.approx(cpi * values["PAPI_TOT_INS"])


def test_whole_pinballs_weigh_the_same(command, parts):
    shutil.copy(parts, "twin.pinball")
    result = batch(command, "--plugin", "icount", parts, "twin.pinball", parts)
    assert [each["share"] for each in result["pinballs"]] == [0.5, 0.5]
    assert result["merged"] == result["pinballs"][0]["reports"] and result["estimate"] is None


@pytest.mark.parametrize("how, error", [("raise", "ValueError: no good"), ("kill", "SIGKILL")])
def test_a_plugin_fails_for_one_pinball_alone(command, regions, how, error):
    Path("fragile.py").write_text(FRAGILE)
    result = batch(command, "--plugin", f"fragile.py:how={how}", *regions, status=125)
    assert [error in (each["error"] or "") for each in result["pinballs"]] == [False, True, False]
    assert result["missing_weight"] == pytest.approx(0.3)
    assert result["merged"]["fragile.py"]["cluster_number"] == pytest.approx(2 * 0.2 / 0.7)


def test_bad_pinballs_fail_alone(command, regions):
    Path("cut.pinball").write_bytes(regions[1].read_bytes()[:-2000])
    words = "batch", "--plugin", "icount", regions[0], "cut.pinball", "absent.pinball"
    out, err = command(*words, status=125)
    assert "2 of 3 pinballs failed, with 50.0% of the weight" in out
    assert "instructions: 20,000" in out
    assert "cut.pinball failed" in err and "absent.pinball failed" in err


def test_a_rerun_skips_only_what_is_the_same(command, regions):
    def was_cached(options="", *flags):
        result = batch(command, "--plugin", f"mine.py:{options}", "a.pinball", *flags)
        return result["pinballs"][0]["cached"]

    Path("mine.py").write_text(FRAGILE + "\ndef later():\n    import beside\n")
    Path("beside.py").write_text("")
    shutil.copy(regions[0], "a.pinball")
    assert [was_cached(), was_cached(), was_cached("", "--redo")] == [False, True, False]
    (entry,) = Path("cache/pinball/batch").iterdir()
    entry.write_bytes(entry.read_bytes()[:-3])
    assert [was_cached(), was_cached("how=kill")] == [False, False]
    Path("beside.py").write_text("changed = True")
    assert not was_cached()
    shutil.copy(regions[2], "a.pinball")
    assert [was_cached(), was_cached()] == [False, True]


def test_mistakes_are_found_before_any_replay(command, regions):
    for words, message in [
        (("--plugin", "counters:events=CPI,PAPI_TOT_INZ", regions[0]), "PAPI_TOT_INS"),
        (("--plugin", "icount", "."), "no file that ends in .pinball"),
        (("--plugin", "icount", "-j", 0, regions[0]), "at least 1"),
        (("--plugin", "icount", "-o", regions[0], regions[0].parent), "would overwrite"),
    ]:
        assert message in command("batch", *words, status=2).err


def test_ctrl_c_leaves_no_process(regions, tmp_path):
    (tmp_path / "stuck.py").write_text(STUCK)
    (pids := tmp_path / "pids").touch()
    words = "batch", "--plugin", "stuck.py", "-j", 2, "--cache", "cache", *regions
    for region in regions:
        region.chmod(0o644)
    with start(PINBALL, *words, cwd=tmp_path) as process:
        while pids.read_text().count("\n") < 2 and process.poll() is None:
            time.sleep(0.02)
        os.killpg(process.pid, signal.SIGINT)
        result = finish(process)
    assert result.returncode == 130 and b"Traceback" not in result.stderr
    started = pids.read_text().split()
    assert len(started) >= 4 and not any(os.path.exists(f"/proc/{pid}") for pid in started)
