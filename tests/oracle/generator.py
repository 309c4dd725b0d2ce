"""Seeded random programs that always end, never fault, and do the same in every run.

A program is a tree of fragments. Each leaves the stack pointer as it found it, clears the
direction flag if it set it, and keeps off one register, which counts the loops. Arithmetic flags
flow freely from one fragment into the next, so they are often live across control transfers.

To see one: ``python tests/oracle/generator.py SEED [LAYOUT [FAMILY...]]``.
"""

import random
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

POOL_SIZE = 1024
MAX_DEPTH = 4
MAX_REPEAT = 1500

NAMES = {
    **{f"r{x}x": (f"{x}l", f"{x}x", f"e{x}x", f"r{x}x") for x in "acdb"},
    **{f"r{x}": (f"{x}l", x, f"e{x}", f"r{x}") for x in ("bp", "si", "di")},
    **{f"r{n}": (f"r{n}b", f"r{n}w", f"r{n}d", f"r{n}") for n in range(8, 16)},
}
SIZES = (1, 2, 4, 8)
POINTERS = {1: "byte", 2: "word", 4: "dword", 8: "qword", 16: "xmmword", 32: "ymmword"}
CONDITIONS = (
    "o",
    "no",
    "b",
    "ae",
    "e",
    "ne",
    "be",
    "a",
    "s",
    "ns",
    "p",
    "np",
    "l",
    "ge",
    "le",
    "g",
)
ALU = ("add", "sub", "adc", "sbb", "and", "or", "xor", "cmp", "test", "mov")

# Fragments that hold no others, and those that do, by family. Each is a method of Generator.
LEAVES = {
    "arithmetic": ("alu", "stir", "partial_flags", "shift", "multiply", "divide"),
    "flags": ("read_flags", "transfer_flags"),
    "operands": ("relative", "high_byte", "stack_operand", "atomic", "absolute"),
    "extensions": ("sse", "avx", "bmi"),
    "strings": ("string",),
    "red_zone": ("red_zone",),
    "stale_stack": ("stale_stack",),
    "syscalls": ("system_call",),
    "patching": ("patch",),
}
NESTS = {
    "branches": ("skip", "diamond", "detour", "jump_table"),
    "loops": ("counted_loop", "rcx_loop", "tight_loop"),
    "calls": ("call", "call_again", "callee_pops", "recursion", "unbalanced"),
    "aliases": ("aliased_call",),
}
FAMILIES = (*LEAVES, *NESTS)


def host_features() -> frozenset[str]:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    return frozenset(next(line for line in lines if line.startswith("flags")).split())


def generate(seed: int, layout: str = "low", families: Iterable[str] = FAMILIES) -> str:
    """Return assembly source, to be linked in `layout`, made of fragments from `families`."""
    return Generator(seed, layout, set(families)).program()


class Generator:
    def __init__(self, seed: int, layout: str, families: set[str]) -> None:
        self.random = random.Random(seed)
        self.layout = layout
        self.features = host_features()
        self.leaves = [name for key, names in LEAVES.items() if key in families for name in names]
        self.nests = [name for key, names in NESTS.items() if key in families for name in names]
        # No instruction uses these implicitly.
        self.counter = self.pick("rbp", "r8", "r9", "r10", "r12", "r13", "r14", "r15")
        self.free = [name for name in NAMES if name != self.counter]
        self.code: list[str] = []
        self.elsewhere: list[str] = []
        self.data: list[str] = []
        self.functions: list[tuple[str, float]] = []
        self.aliases: list[str] = []
        self.labels = 0
        self.depth = 0
        self.repeat = 1  # how often the code now being written will run
        self.cost = 0.0  # an estimate of the instructions that the program will retire
        self.budget = self.pick(3_000, 10_000, 20_000, 40_000)
        self.least_lines = 1500

    def program(self) -> str:
        self.emit("BEGIN")
        for name in NAMES:
            self.emit(f"movabs {name}, {self.random.getrandbits(64)}")
        for index in range(16):
            self.emit(f"movups xmm{index}, {self.relative_memory(16)}")
        self.emit("cmp rax, rbx")
        while self.cost < self.budget or len(self.code) < self.least_lines:
            self.fragment()
        self.emit("FINISH")
        pool = ", ".join(map(str, self.random.randbytes(POOL_SIZE)))
        lines = ['.include "frame.inc"', *self.code, *self.elsewhere]
        lines += [".data", f"pool: .byte {pool}", *self.data, "STACK", ""]
        return "\n".join(lines)

    # Structure

    def emit(self, *lines: str) -> None:
        for line in lines:
            is_label = line.endswith(":")
            self.code.append(line if is_label else f"    {line}")
            self.cost += 0 if is_label else self.repeat

    def label(self) -> str:
        self.labels += 1
        return f"L{self.labels}"

    def quads(self, *values: str) -> str:
        name = self.label()
        self.data.append(f"{name}: .quad {', '.join(values)}")
        return name

    def fragment(self) -> None:
        nest = self.nests and self.depth < MAX_DEPTH and self.chance(0.5 / (1 + self.depth))
        getattr(self, self.pick(*(self.nests if nest else self.leaves)))()

    def body(self, trips: int = 1, likelihood: float = 1) -> None:
        before = self.cost
        self.depth += 1
        self.repeat *= trips
        # The long ones exceed any trace, and the reach of a short jump.
        for _ in range(self.pick(0, 1, 1, 2, 3, 5, 40 if self.repeat < 20 else 2)):
            self.fragment()
        self.repeat //= trips
        self.depth -= 1
        self.cost -= (self.cost - before) * (1 - likelihood)

    def trips(self) -> int:
        if self.cost > self.budget:
            return self.pick(1, 2, 3) if self.repeat < 5 else 1
        return max(1, min(self.pick(1, 2, 3, 7, 20, 70, 400), MAX_REPEAT // self.repeat))

    @contextmanager
    def out_of_line(self) -> Iterator[str]:
        outer, self.code = self.code, []
        name = self.label()
        self.emit(f"{name}:")
        yield name
        self.elsewhere += self.code
        self.code = outer

    # Operands

    def pick(self, *choices):
        return self.random.choice(choices)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def register(self, size: int = 8) -> str:
        return NAMES[self.pick(*self.free)][SIZES.index(size)]

    def immediate(self, size: int) -> int:
        bits = min(8 * size, 32)
        wide = self.random.getrandbits(bits) - (1 << bits - 1)
        return self.pick(0, 1, -1, self.random.randrange(-128, 128), wide, wide)

    def condition(self) -> str:
        return self.pick(*CONDITIONS)

    def place(self, size: int) -> str:
        return f"[rip + pool + {self.random.randrange(0, POOL_SIZE - size + 1, size)}]"

    def relative_memory(self, size: int) -> str:
        return f"{POINTERS[size]} ptr {self.place(size)}"

    def memory(self, size: int) -> str:
        """May emit an instruction, so the operand is good for the very next one only."""
        if self.chance(0.7):
            return self.relative_memory(size)
        base, offset = self.register(), self.pick(0, 32, 256)
        self.emit(f"lea {base}, {self.place(size)[:-1]} - {offset}]")
        return f"{POINTERS[size]} ptr [{base} + {offset}]"

    def operand(self, size: int) -> str:
        return self.memory(size) if self.chance(0.3) else self.register(size)

    def transfer(self, mnemonic: str, target: str) -> None:
        """Call or jump in any of the ways that leave the flags alone."""
        register = self.register()
        forms = [
            [f"{mnemonic} {target}"],
            [f"lea {register}, [rip + {target}]", f"{mnemonic} {register}"],
            [f"lea {register}, [rip + {target}]", f"notrack {mnemonic} {register}"],
            [f"{mnemonic} qword ptr [rip + {self.quads(target)}]"],
            [f"lea {register}, [rip + {self.quads(target)}]", f"{mnemonic} qword ptr [{register}]"],
        ]
        # A call at -8 overwrites the slot that it reads.
        slot = f"qword ptr [rsp - {self.pick(8, 16, 128)}]"
        load = f"lea {register}, [rip + {target}]"
        forms.append([load, f"mov {slot}, {register}", f"{mnemonic} {slot}"])
        if mnemonic == "jmp":
            forms.append([load, f"push {register}", "ret"])
        self.emit(*(forms[0] if self.chance(0.3) else self.pick(*forms)))

    # Leaves

    def alu(self) -> None:
        size, mnemonic = self.pick(*SIZES), self.pick(*ALU)
        if self.chance(0.3):
            self.emit(f"{mnemonic} {self.register(size)}, {self.operand(size)}")
        else:
            source = self.pick(self.register(size), self.immediate(size))
            self.emit(f"{mnemonic} {self.operand(size)}, {source}")

    def stir(self) -> None:
        """Without fresh bits, values decay to zero, where mistakes do not show."""
        register = self.register()
        self.emit(f"movabs {register}, {self.random.getrandbits(64)}")
        self.emit(f"lea {self.pick('rax', self.register())}, [{register} + {self.register()}]")
        self.emit(f"mov {self.relative_memory(8)}, {register}")

    def partial_flags(self) -> None:
        size = self.pick(2, 4, 8)
        match self.random.randrange(5):
            case 0 | 1:
                mnemonic = self.pick("inc", "dec", "inc", "dec", "neg", "not")
                self.emit(f"{mnemonic} {self.operand(self.pick(*SIZES))}")
            case 2:
                mnemonic = self.pick("bt", "bts", "btr", "btc")
                self.emit(f"{mnemonic} {self.operand(size)}, {self.random.randrange(64)}")
            case 3:
                mnemonic = self.pick("bt", "btc", "bsf", "bsr", "popcnt", "xadd", "xchg")
                self.emit(f"{mnemonic} {self.register(size)}, {self.register(size)}")
            case 4:
                self.emit(self.pick("stc", "clc", "cmc", "cdq", "cdqe", "nop", "endbr64"))

    def shift(self) -> None:
        # A count of 0, after masking, leaves every flag as it was.
        count = self.pick("cl", "cl", 0, 1, 32, 64, self.random.randrange(64))
        if count == "cl" and self.chance(0.5):
            self.emit(f"mov cl, {self.pick(0, 0, 1, 32, 64)}")
        if self.chance(0.2):
            size, mnemonic = self.pick(4, 8), self.pick("shld", "shrd")
            self.emit(f"{mnemonic} {self.operand(size)}, {self.register(size)}, {count}")
        else:
            mnemonic = self.pick("shl", "shr", "sar", "rol", "ror", "rcl", "rcr")
            self.emit(f"{mnemonic} {self.operand(self.pick(*SIZES))}, {count}")

    def multiply(self) -> None:
        size = self.pick(2, 4, 8)
        if self.chance(0.5):
            self.emit(f"{self.pick('mul', 'imul')} {self.operand(self.pick(*SIZES))}")
        else:
            factor = self.pick("", f", {self.immediate(size)}")
            self.emit(f"imul {self.register(size)}, {self.operand(size)}{factor}")

    def divide(self) -> None:
        size = self.pick(4, 8)
        divisor = self.quads(str(self.random.randrange(1, 1 << 31)))
        extend, mnemonic = self.pick(("mov edx, 0", "div"), ("cdq" if size == 4 else "cqo", "idiv"))
        self.emit(extend, f"{mnemonic} {POINTERS[size]} ptr [rip + {divisor}]")

    def read_flags(self) -> None:
        size = self.pick(2, 4, 8)
        match self.random.randrange(3):
            case 0:
                self.emit(f"set{self.condition()} {self.operand(1)}")
            case 1:
                self.emit(f"cmov{self.condition()} {self.register(size)}, {self.operand(size)}")
            case 2:
                self.emit(f"{self.pick('adc', 'sbb')} {self.operand(size)}, {self.register(size)}")

    def transfer_flags(self) -> None:
        forms = [
            ["lahf"],
            ["sahf"],
            ["pushfq", f"pop {self.register()}"],
            ["pushfq", f"pop {self.relative_memory(8)}"],
            [f"push {self.random.getrandbits(12) & 0x8D5 | 0x202}", "popfq"],
        ]
        self.emit(*self.pick(*forms))

    def relative(self) -> None:
        size = self.pick(*SIZES)
        register, memory = self.register(size), self.relative_memory(size)
        narrow = self.relative_memory(self.pick(1, 2))
        self.emit(
            self.pick(
                f"{self.pick(*ALU)} {register}, {memory}",
                f"{self.pick(*ALU)} {memory}, {register}",
                f"{self.pick(*ALU)} {memory}, {self.immediate(size)}",
                f"{self.pick('movzx', 'movsx')} {self.register(self.pick(4, 8))}, {narrow}",
                f"lea {self.register(self.pick(2, 4, 8))}, {self.place(1)}",
                f"{self.pick('prefetcht0', 'clflush')} {self.place(1)}",
                f"nop dword ptr [rip + {self.immediate(4)}]",
            )
        )

    def high_byte(self) -> None:
        register, memory = self.pick("ah", "bh", "ch", "dh"), self.relative_memory(1)
        self.emit(
            self.pick(
                f"{self.pick(*ALU)} {register}, {memory}",
                f"{self.pick(*ALU, 'xchg', 'xadd', 'cmpxchg')} {memory}, {register}",
            )
        )

    def stack_operand(self) -> None:
        size = self.pick(2, 8, 8)
        if self.chance(0.2):
            saved = f"qword ptr [rip + {self.quads('0')}]"
            self.emit(f"mov {saved}, rsp", f"lea rsp, {self.place(8)}", f"xchg rsp, {saved}")
        else:
            self.emit(f"push {self.relative_memory(size)}", f"pop {self.relative_memory(size)}")

    def atomic(self) -> None:
        size = self.pick(*SIZES)
        if self.chance(0.5):
            mnemonic = self.pick("xadd", "cmpxchg", "xchg", "add", "or")
            self.emit(f"lock {mnemonic} {self.memory(size)}, {self.register(size)}")
        else:
            # The first attempt loads the old value, so a second one succeeds.
            attempt = f"lock {self.pick('cmpxchg8b', 'cmpxchg16b')} {self.place(16)}"
            self.emit(*[attempt] * self.pick(1, 2))

    def absolute(self) -> None:
        address = f"pool + {self.random.randrange(POOL_SIZE - 8)}"
        accumulator = self.pick(*NAMES["rax"])
        forms = [f"movabs {accumulator}, [{address}]", f"movabs [{address}], {accumulator}"]
        if "high" not in self.layout:
            forms.append(f"add {self.register()}, qword ptr [{address}]")
            forms.append(f"xor dword ptr [eip + {address}], {self.register(4)}")
        self.emit(self.pick(*forms))

    def vector(self, size: int = 16) -> str:
        return f"{'xmm' if size == 16 else 'ymm'}{self.random.randrange(16)}"

    def sse(self) -> None:
        vector, memory, byte = self.vector(), self.relative_memory(16), self.random.randrange(256)
        self.emit(
            self.pick(
                f"{self.pick('paddq', 'pxor', 'pshufb', 'movaps', 'ptest')} {vector}, {memory}",
                f"{self.pick('pshufd', 'palignr', 'pcmpistri', 'pcmpestri')} {vector}, {memory}, "
                f"{byte}",
                f"{self.pick('movups', 'movdqa')} {memory}, {vector}",
                f"{self.pick('ucomisd', 'addsd')} {vector}, {self.relative_memory(8)}",
                f"pextrd {self.relative_memory(4)}, {vector}, {byte % 4}",
                f"pinsrq {vector}, {self.register()}, {byte % 2}",
                f"movq {self.register()}, {vector}",
                f"crc32 {self.register()}, {self.relative_memory(8)}",
            )
        )

    def avx(self) -> None:
        if "avx2" not in self.features:
            return self.sse()
        size = self.pick(16, 32)
        first, second, third = (self.vector(size) for _ in range(3))
        memory = self.relative_memory(size)
        self.emit(
            self.pick(
                f"{self.pick('vpaddd', 'vpxor', 'vpshufb')} {first}, {second}, {memory}",
                f"vpalignr {first}, {second}, {memory}, {self.random.randrange(32)}",
                f"vpblendvb {first}, {second}, {memory}, {third}",
                f"vpbroadcastq {first}, {self.relative_memory(8)}",
                f"vptest {first}, {memory}",
                f"vmovdqu {memory}, {first}",
                f"vpmovmskb {self.register(4)}, {first}",
                "vzeroupper",
            )
        )

    def bmi(self) -> None:
        if not {"bmi1", "bmi2", "abm", "adx", "movbe"} <= self.features:
            return self.alu()
        size = self.pick(4, 8)
        first, second = self.register(size), self.register(size)
        memory = self.relative_memory(size)
        unary = self.pick("blsi", "blsr", "blsmsk", "tzcnt", "lzcnt", "adcx", "adox", "movbe")
        self.emit(
            self.pick(
                f"{self.pick('andn', 'mulx', 'pdep', 'pext')} {first}, {second}, {memory}",
                f"{self.pick('bextr', 'bzhi', 'shlx', 'sarx')} {first}, {memory}, {second}",
                f"rorx {first}, {memory}, {self.random.randrange(64)}",
                f"{unary} {first}, {memory}",
            )
        )

    def string(self) -> None:
        mnemonic = self.pick(
            "rep movs", "rep stos", "rep lods", "repe cmps", "repne cmps", "repne scas", "movs"
        )
        backwards = self.chance(0.3)
        if backwards:
            after = self.label()
            self.emit("std")
            self.transfer("jmp", after)
            self.emit(f"{after}:")
        for register in ("rsi", "rdi"):
            self.emit(f"lea {register}, [rip + pool + {self.random.randrange(400, 600)}]")
        self.emit(f"mov ecx, {self.pick(0, 0, 1, 2, 5, 40 if self.repeat < 20 else 3)}")
        self.emit(mnemonic + self.pick(*"bwdq"))
        if backwards:
            self.emit("cld")

    def red_zone(self) -> None:
        slot, after = f"qword ptr [rsp - {self.random.randrange(8, 129, 8)}]", self.label()
        self.emit(f"mov {slot}, {self.register()}")
        self.transfer("jmp", after)
        self.emit(f"{after}:", f"xor {self.register()}, {slot}")

    def stale_stack(self) -> None:
        self.emit(f"mov {self.register()}, [rsp - {self.pick(8, 8, 16, 24, 32, 136, 256)}]")

    def system_call(self) -> None:
        if self.repeat > 100:
            return self.alu()
        getuid, sched_yield, close, write = 102, 24, 3, 1
        forms = [
            [f"mov eax, {self.pick(getuid, sched_yield)}"],
            [f"mov eax, {close}", "mov edi, -1"],
            [f"mov eax, {write}", "mov edi, 1", f"lea rsi, {self.place(8)}", "mov edx, 8"],
        ]
        self.emit(*self.pick(*forms), "syscall", f"mov r11, {self.immediate(4)}")

    def patch(self) -> None:
        """Rewrite the immediate of an instruction just ahead, or just behind."""
        if "writable" not in self.layout or self.repeat > 100:
            return self.alu()
        end = self.label()
        store = [f"mov dword ptr [rip + {end} - 4], {self.register(4)}"]
        use = [f"{self.pick('mov', 'adc', 'xor')} {self.register(4)}, 0x12345678", f"{end}:"]
        self.emit(*self.pick(store + use, store + use, use + store))

    # Nests

    def skip(self) -> None:
        after = self.label()
        self.emit(f"j{self.condition()} {after}")
        self.body(likelihood=0.5)
        self.emit(f"{after}:")

    def diamond(self) -> None:
        other, after = self.label(), self.label()
        self.emit(f"j{self.condition()} {other}")
        self.body(likelihood=0.5)
        self.transfer("jmp", after)
        self.emit(f"{other}:")
        self.body(likelihood=0.5)
        self.emit(f"{after}:")

    def detour(self) -> None:
        after = self.label()
        with self.out_of_line() as name:
            self.body()
            self.transfer("jmp", after)
        self.transfer("jmp", name)
        self.emit("ud2", f"{after}:")

    def select(self, mnemonic: str, targets: list[str]) -> None:
        """Go to one of four targets, as the loop counter or some data say, keeping the flags."""
        index, base = self.random.sample(self.free, 2)
        self.emit(
            "pushfq",
            f"mov {index}, {self.pick(self.counter, self.register())}",
            f"and {index}, 3",
            "popfq",
            f"lea {base}, [rip + {self.quads(*targets)}]",
            f"{mnemonic} qword ptr [{base} + {index} * 8]",
        )

    def jump_table(self) -> None:
        cases, after = [self.label() for _ in range(4)], self.label()
        self.select("jmp", cases)
        for case in cases:
            self.emit(f"{case}:")
            self.body(likelihood=0.3)
            if self.chance(0.7):
                self.emit(f"jmp {after}")
        self.emit(f"{after}:")

    def counted_loop(self) -> None:
        trips, top, after = self.trips(), self.label(), self.label()
        counter = self.pick(self.counter, self.counter, f"qword ptr [rip + {self.quads('0')}]")
        self.emit(f"push {self.counter}", f"mov {counter}, {trips}", f"{top}:")
        self.body(trips)
        self.cost += 2 * trips * self.repeat
        self.emit(self.pick(f"dec {counter}", f"sub {counter}, 1"))
        if self.chance(0.6):
            self.emit(f"jnz {top}")
        else:
            self.emit(f"jz {after}")
            self.transfer("jmp", top)
        self.emit(f"{after}:", f"pop {self.counter}")

    def rcx_loop(self) -> None:
        """A cycle in which nothing need write the flags."""
        trips, top, again, after = self.trips(), self.label(), self.label(), self.label()
        self.emit(f"mov ecx, {trips}", f"{top}:", "push rcx")
        self.body(trips)
        self.cost += 4 * trips * self.repeat
        self.emit("pop rcx")
        if self.chance(0.5):
            self.emit("lea ecx, [rcx - 1]", f"{self.pick('jrcxz', 'jecxz')} {after}")
        else:
            self.emit(f"{self.pick('loop', 'loop', 'loope', 'loopne')} {again}", f"jmp {after}")
        self.emit(f"{again}:", f"jmp {top}", f"{after}:")

    def tight_loop(self) -> None:
        trips, top = self.trips(), self.label()
        forms = [
            [f"loop {top}"],
            ["adc rax, rdx", f"loop {top}"],
            ["dec ecx", f"jnz {top}"],
            ["adc rax, rcx", "dec ecx", f"jg {top}"],
            [f"add {self.relative_memory(8)}, rcx", "sub ecx, 1", f"jae {top}"],
        ]
        self.emit(f"mov ecx, {trips}", f"{top}:", *self.pick(*forms))
        self.cost += 2 * trips * self.repeat

    def call(self) -> None:
        before = self.cost
        with self.out_of_line() as name:
            self.body()
            if self.functions and self.chance(0.2):
                self.call_again("jmp")
            self.emit(self.pick("ret", "ret", "rep ret", "bnd ret"))
        self.functions.append((name, (self.cost - before) / self.repeat))
        self.transfer("call", name)

    def call_again(self, mnemonic: str = "call") -> None:
        cheap = [entry for entry in self.functions if entry[1] * self.repeat < 4 * MAX_REPEAT]
        if cheap:
            name, cost = self.pick(*cheap[-6:])
            self.cost += cost * self.repeat
            self.transfer(mnemonic, name)

    def callee_pops(self) -> None:
        size = self.pick(0, 8, 24, 264)
        with self.out_of_line() as name:
            self.body()
            self.emit(f"ret {size}")
        self.emit(f"lea rsp, [rsp - {size}]")
        self.transfer("call", name)

    def recursion(self) -> None:
        levels, bottom = min(self.trips(), 20), self.label()
        with self.out_of_line() as name:
            self.emit(f"dec {self.counter}", f"jz {bottom}")
            self.transfer("call", name)
            self.emit(f"{bottom}:")
            self.body(levels)
            self.emit("ret")
        self.emit(f"push {self.counter}", f"mov {self.counter}, {levels}")
        self.transfer("call", name)
        self.emit(f"pop {self.counter}")

    def unbalanced(self) -> None:
        """Calls that never return to their site, as in longjmp, retpolines and `call; pop`."""
        after, register = self.label(), self.register()
        if self.chance(0.3):
            self.emit(f"call {after}", f"{after}:", f"pop {register}")
            return
        with self.out_of_line() as name:
            self.body()
            if self.chance(0.5):
                self.emit(f"lea {register}, [rip + {after}]", f"mov [rsp], {register}", "ret")
            else:
                self.emit(f"pop {register}")
                self.transfer("jmp", after)
        self.transfer("call", name)
        self.emit("ud2", f"{after}:")

    def aliased_call(self) -> None:
        """Entry points, and return sites, that collide in a table indexed by 16 low bits."""
        if not self.aliases:
            with self.out_of_line() as shared:
                self.emit("adc rdx, rax", "ret")
            for number in range(4):
                self.elsewhere.append(".balign 65536")
                with self.out_of_line() as name:
                    self.emit(f"call {shared}", f"lea rax, [rax * 2 + {number}]", "ret")
                self.aliases.append(name)
        for _ in range(self.pick(1, 3)):
            self.select("call", self.random.sample(self.aliases, 4))
            self.transfer("call", self.pick(*self.aliases))


if __name__ == "__main__":
    print(generate(int(sys.argv[1]), *sys.argv[2:3], *filter(None, [sys.argv[3:]])))
