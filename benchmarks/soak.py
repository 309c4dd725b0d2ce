"""Record and replay other projects' test suites: CPython's, and stress-ng's stressors.

Each case also runs natively. It fails if something that passed there fails under recording, or if
the replay differs from the recording in output or status. Failures keep their pinball and logs.
"""

import argparse
import os
import resource
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import harness
from harness import SYSTEM_PYTHON, Command, Outcome

# test_socket and its kin are left out because they look up host names.
CPYTHON_MODULES = (
    *("threading", "thread", "threading_local", "threadsignals", "queue", "concurrent_futures"),
    *("signal", "eintr", "faulthandler", "time"),
    *("subprocess", "fork1", "wait3", "wait4", "pty", "multiprocessing_fork"),
    *("mmap", "os", "posix", "fcntl", "resource", "io", "shutil", "ctypes"),
    *("select", "selectors", "poll", "epoll", "asyncio.test_subprocess"),
)

# Operations, and options that bound the memory. Only stressors that keep to their own processes
# and folder belong here: not kill, daemon or clone (namespaces), nor any that fill the machine.
# Those with a time-out of their own ignore the number of operations.
STRESSORS = {
    # Processes
    "exec": "20 --exec-max 4",
    "exit-group": "10",
    "fork": "100",
    "pidfd": "20",
    "session": "20",
    "spawn": "20",
    "vfork": "100",
    "wait": "200",
    "zombie": "100 --zombie-max 20",
    # Signals
    "alarm": "100",
    "bad-altstack": "20",
    "itimer": "100",
    "sigabrt": "20",
    "sigchld": "50",
    "sigfd": "1000",
    "sigfpe": "1000",
    "sigio": "200 --timeout 2",
    "signal": "1000",
    "signest": "200",
    "sigpending": "1000",
    "sigpipe": "100",
    "sigq": "1000",
    "sigrt": "500",
    "sigsegv": "1000",
    "sigsuspend": "500",
    "sigtrap": "1000",
    "timer": "500 --timer-freq 1000",
    "timerfd": "500 --timerfd-freq 1000",
    # Futexes, and other ways to wait
    "atomic": "20",
    "context": "20",
    "dekker": "200",
    "eventfd": "1000",
    "futex": "1000",
    "mutex": "500",
    "nanosleep": "200",
    "peterson": "200",
    "pipe": "1000",
    "poll": "200",
    "pthread": "200 --pthread-max 20",
    "sem": "1000 --timeout 2",
    "switch": "1000",
    "yield": "1000 --timeout 2",
    # Memory
    "brk": "2000",
    "fault": "500",
    "icache": "2",
    "madvise": "2",
    "malloc": "2000 --malloc-bytes 64k --malloc-max 256",
    "memfd": "4 --memfd-bytes 4m --memfd-fds 8",
    "mincore": "200",
    "mmap": "4 --mmap-bytes 4m",
    "mmapfixed": "10",
    "mprotect": "1000",
    "mremap": "4 --mremap-bytes 4m",
    "msync": "100 --msync-bytes 4m",
    "munmap": "20",
    "remap": "2",
    "stackmmap": "4",
    "vm": "2000 --vm-bytes 4m",
    "vm-rw": "10 --vm-rw-bytes 1m",
    "vm-splice": "200",
}

REPORT = "results.xml"


@dataclass
class Case:
    name: str
    command: list[str]


@dataclass
class Verdict:
    word: str
    detail: str = ""


def all_cases() -> list[Case]:
    regrtest = [SYSTEM_PYTHON, "-m", "test", "--verbose", "--junit-xml", REPORT]
    cases = [Case(f"cpython-{name}", [*regrtest, f"test_{name}"]) for name in CPYTHON_MODULES]
    common = "--verify --stdout --oomable --no-oom-adjust --temp-path . --timeout 60"
    for name, options in STRESSORS.items():
        words = f"stress-ng --{name} 1 {common} --{name}-ops {options}"
        cases.append(Case(f"stress-{name}", words.split()))
    return cases


def read_results(folder: Path) -> dict[str, bool]:
    """Whether each of CPython's tests passed. A skipped test has no entry."""
    try:
        tests = ElementTree.parse(folder / REPORT).iter("testcase")
    except (OSError, ElementTree.ParseError):
        return {}
    return {
        test.get("name", ""): test.find("failure") is None and test.find("error") is None
        for test in tests
        if test.find("skipped") is None
    }


def ending(outcome: Outcome) -> str:
    words = "timed out" if outcome.status is None else f"gave status {outcome.status}"
    return f"{words}\n{harness.last_words(outcome)}".rstrip()


class Soak:
    def __init__(self, root: Path, timeout: float, record_options: list[str]) -> None:
        self.root = root
        self.timeout = timeout
        self.record_options = record_options
        self.pinball = harness.find_pinball()
        self.cancelled, self.cancel = os.pipe()

    def run(self, folder: Path, way: str, command: Command) -> Outcome:
        home = folder / way
        home.mkdir(parents=True)
        if identity := harness.unprivileged():
            os.chown(home, identity["user"], identity["group"])
        env = {"PATH": os.defpath, "HOME": str(home), "TMPDIR": str(home), "LC_ALL": "C.UTF-8"}
        return harness.run(
            command,
            home,
            timeout=self.timeout,
            cancel=self.cancelled,
            cwd=home,
            env=env,
            **identity,
        )

    def check(self, case: Case, folder: Path) -> Verdict:
        native = self.run(folder, "native", case.command)
        expected = read_results(folder / "native")
        if native.status != 0 and not any(expected.values()):
            return Verdict("skipped", f"natively it {ending(native)}")

        recording = folder / "record" / "run.pinball"
        recorder: Command = [self.pinball, "record", "-o", recording, *self.record_options]
        record = self.run(folder, "record", [*recorder, "--", *case.command])
        if record.status is None or record.status == 125:
            return Verdict("FAILED", f"recording {ending(record)}")

        found = read_results(folder / "record")
        broken = [name for name, passed in found.items() if expected.get(name) and not passed]
        problems = [f"fails only under recording: {name}" for name in broken]
        if not found and (expected or record.status != native.status):
            problems.append(f"recording {ending(record)}")
        elif not broken and record.status not in (0, native.status):
            problems.append(f"no test failed, but recording {ending(record)}")

        replay = self.run(folder, "replay", [self.pinball, "replay", recording])
        if replay.status != record.status:
            problems.append(f"the recording gave status {record.status}; replay {ending(replay)}")
        elif not harness.same_output(record, replay):
            problems.append("the replay printed something else")
        if stopped := record.left_stopped + replay.left_stopped:
            problems.append(f"{stopped} stopped processes were left behind")
        if problems:
            return Verdict("FAILED", "\n".join(problems))
        seconds = native.seconds, record.seconds, replay.seconds
        return Verdict("ok", "native {:.1f} s, record {:.1f} s, replay {:.1f} s".format(*seconds))

    def attempt(self, case: Case) -> Verdict:
        # Paths are kept short, since tests bind Unix sockets under TMPDIR.
        folder = self.root / case.name[:24]
        folder.mkdir()
        (folder / "command").write_text(shlex.join(case.command) + "\n")
        verdict = self.check(case, folder)
        if verdict.word == "FAILED":
            verdict.detail += f"\nkept in {folder}"
        else:
            shutil.rmtree(folder, ignore_errors=True)
        return verdict


def require(command: Command, remedy: str) -> None:
    try:
        subprocess.run(command, check=True, capture_output=True, cwd="/", **harness.unprivileged())
    except (OSError, subprocess.CalledProcessError):
        sys.exit(f"cannot run {shlex.join(map(str, command))}\n  {remedy}")


def check_tools(cases: list[Case]) -> None:
    remedy = f"root runs the cases as nobody, who must reach the checkout and use {SYSTEM_PYTHON}"
    require([harness.find_pinball(), "--help"], remedy)
    programs = {case.command[0] for case in cases}
    if SYSTEM_PYTHON in programs:
        probe = [SYSTEM_PYTHON, "-c", "import test.test_select"]
        require(probe, "install CPython's tests: on Debian, libpython3.X-testsuite")
    if "stress-ng" in programs:
        require(["stress-ng", "--version"], "install stress-ng")


def run_all(soak: Soak, cases: list[Case], jobs: int) -> list[str]:
    words = []
    pool = ThreadPoolExecutor(jobs)
    try:
        futures = {pool.submit(soak.attempt, case): case for case in cases}
        for future in as_completed(futures):
            verdict = future.result()
            words.append(verdict.word)
            detail = verdict.detail.replace("\n", "\n" + " " * 10)
            print(f"{verdict.word:8}{futures[future].name:33}{detail}", flush=True)
    finally:
        # The cases are in sessions of their own, which Ctrl-C does not reach.
        pool.shutdown(wait=False, cancel_futures=True)
        os.close(soak.cancel)
        pool.shutdown()
    return words


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "-k", metavar="TEXT", action="append", help="run the cases whose name has TEXT; repeatable"
    )
    parser.add_argument("-j", "--jobs", type=int, default=1, help="cases to run at once")
    parser.add_argument(
        "--timeout", type=float, default=600, help="seconds for each run (default: %(default)s)"
    )
    parser.add_argument(
        "--record-options", default="", metavar="OPTIONS", help="for example ='--slice 1000'"
    )
    parser.add_argument("--list", action="store_true", help="print the cases and their commands")
    arguments = parser.parse_args()

    cases = [case for case in all_cases() if any(text in case.name for text in arguments.k or [""])]
    if not cases:
        parser.error("no case matches; --list shows them")
    if arguments.list:
        print("\n".join(f"{case.name:33}{shlex.join(case.command)}" for case in cases))
        return 0
    check_tools(cases)

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.umask(0o022)
    # A background job ignores SIGINT and SIGQUIT, and the tests would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    root = Path(tempfile.mkdtemp(prefix="soak-"))
    root.chmod(0o755)
    soak = Soak(root, arguments.timeout, shlex.split(arguments.record_options))
    try:
        words = run_all(soak, cases, max(1, arguments.jobs))
    except KeyboardInterrupt:
        print(f"interrupted; logs are in {root}", file=sys.stderr)
        return 130
    if "FAILED" not in words:
        shutil.rmtree(root, ignore_errors=True)
    passed, failed, skipped = map(words.count, ("ok", "FAILED", "skipped"))
    print(f"{passed} passed, {failed} failed, {skipped} skipped")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
