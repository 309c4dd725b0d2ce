"""Random programs with every way of addressing memory, on top of those of generator.py.

Saved processor state goes to an area of its own, from which no general register is loaded, because
some of its bytes are not the same in a recording as in a native run.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from oracle.generator import ALU, FAMILIES, NAMES, POINTERS, POOL_SIZE, SIZES, Generator

FORMS = {
    "addressing": ("indexed", "segment", "narrow_address", "table_lookup", "bit_string"),
    "frames": ("frame", "stack_relative", "odd_push"),
    "all_strings": ("any_string",),
    "masks": ("byte_mask", "sign_mask", "gather"),
    "state": ("x87", "saved_state", "uncommon"),
    "kernel_writes": ("kernel_write",),
    "avx512": ("opmask", "scatter"),
}
AVX512 = {"avx512f", "avx512bw", "avx512vl"}
ALL_FAMILIES = (*FAMILIES, *(name for name in FORMS if name != "avx512"))
MIDDLE = POOL_SIZE // 2
RT_SIGPROCMASK = 14


class MemoryGenerator(Generator):
    def __init__(self, seed: int, layout: str, families: Iterable[str] = ALL_FAMILIES) -> None:
        super().__init__(seed, layout, set(families))
        self.leaves += [name for key in FORMS if key in families for name in FORMS[key]]
        self.budget, self.least_lines = self.pick(1_000, 3_000), 800
        self.data += [".balign 64", "saved: .skip 1024"]

    @contextmanager
    def out_of_line(self) -> Iterator[str]:
        """Each piece becomes a function, which a scope can name."""
        with super().out_of_line() as name:
            yield name
            self.code += [f".type {name}, @function", f".size {name}, . - {name}"]

    def fragment(self) -> None:
        """Even a short program has some functions that are sure to run."""
        if self.depth == 0 and "call" in self.nests and len(self.functions) < 4:
            self.call()
        else:
            super().fragment()

    def trips(self) -> int:
        """A few runs of each form show as much as many."""
        return min(super().trips(), max(1, 60 // self.repeat))

    def distinct(self, count: int) -> list[str]:
        return self.random.sample(self.free, count)

    def middle(self) -> str:
        return f"[rip + pool + {MIDDLE + self.random.randrange(-64, 64)}]"

    def use(self, address: str) -> None:
        size = self.pick(*SIZES)
        operands = [self.register(size), f"{POINTERS[size]} ptr {address}"]
        self.random.shuffle(operands)
        self.emit(f"{self.pick(*ALU, 'xchg')} {', '.join(operands)}")

    def set_base(self, value: str) -> str:
        """Gives FS or GS a base, and returns its name."""
        segment = self.pick("fs", "gs")
        if "fsgsbase" in self.features and (self.repeat > 20 or self.chance(0.7)):
            self.emit(f"lea rsi, {value}", f"wr{segment}base rsi")
        else:
            request = {"gs": 0x1001, "fs": 0x1002}[segment]
            self.emit(f"lea rsi, {value}", f"mov edi, {request}", "mov eax, 158", "syscall")
            self.emit("mov r11d, 0")
        return segment

    def indexed(self) -> None:
        base, index = self.distinct(2)
        scale, offset = self.pick(*SIZES), self.pick(0, -128, 127, 0x7FFF0000, -0x7FFF0000)
        self.emit(f"lea {base}, {self.middle()}", f"lea {base}, [{base} + {-offset}]")
        self.emit(f"mov {index}, {self.random.randrange(-30, 30)}")
        self.use(f"[{base} + {index} * {scale} + {offset}]")

    def segment(self) -> None:
        segment, offset = self.set_base(self.middle()), self.random.randrange(-200, 200)
        register, accumulator = self.register(), self.pick(*NAMES["rax"])
        self.emit(f"mov {register}, {self.random.randrange(-20, 20)}")
        match self.random.randrange(4):
            case 0:
                self.use(
                    f"{segment}:[{self.pick('', f'{register} + ', f'{register} * 8 + ')}{offset}]"
                )
            case 1:
                self.emit(f"movabs {accumulator}, {segment}:[{offset}]")
                self.emit(f"movabs {segment}:[{-offset}], {accumulator}")
            case 2:
                self.emit(f"push qword ptr {segment}:[{offset}]")
                self.emit(f"pop qword ptr {segment}:[{register}]")
            case 3:
                self.set_base("[8]")
                self.use(f"{self.pick('ds', 'es', 'ss')}:{self.place(8)}")

    def narrow_address(self) -> None:
        """The sum wraps at 32 bits, upper halves are ignored, and only then is a base added."""
        segment = self.set_base(self.middle())
        base, index = self.distinct(2)
        first, total = self.random.getrandbits(64), self.random.randrange(200)
        second = (total - first - 64) % 2**32 + (self.random.getrandbits(32) << 32)
        self.emit(f"movabs {base}, {first}", f"movabs {index}, {second}")
        self.use(f"{segment}:[{NAMES[base][2]} + {NAMES[index][2]} + 64]")

    def table_lookup(self) -> None:
        if self.chance(0.5):
            self.emit("lea rbx, [rip + pool + 100]", "xlatb")
        else:
            segment = self.set_base(self.middle())
            self.emit("mov rbx, -128", f"xlat byte ptr {segment}:[rbx]")

    def bit_string(self) -> None:
        size, (base, bit) = self.pick(2, 4, 8), self.distinct(2)
        offset = self.pick(0, -1, 8 * size, self.random.randrange(-3000, 3000)) % 256**size
        ignored = self.random.getrandbits(64) >> 8 * size << 8 * size
        self.emit(f"movabs {bit}, {ignored + offset}", f"lea {base}, {self.middle()}")
        mnemonic = self.pick("bt", "bts", "btr", "btc", "lock bts")
        place = self.pick(f"[{base}]", self.middle())
        self.emit(f"{mnemonic} {POINTERS[size]} ptr {place}, {NAMES[bit][SIZES.index(size)]}")

    def frame(self) -> None:
        level = self.pick(0, 0, 1, 2, 3, 31, 32, 34)
        self.emit("push rbp", f"lea rbp, {self.middle()}")
        self.emit(f"enter {self.pick(0, 8, 200)}, {level}", "leave", "pop rbp")

    def stack_relative(self) -> None:
        """The address is worked out before a push, but after a pop."""
        size = self.pick(2, 8, 8)
        source, target = (self.pick(0, 0, -8, -16, 8, -136) for _ in range(2))
        self.emit("lea rsp, [rsp - 32]", f"push {POINTERS[size]} ptr [rsp + {source}]")
        self.emit(f"pop {POINTERS[size]} ptr [rsp + {target}]", "lea rsp, [rsp + 32]")

    def odd_push(self) -> None:
        forms = [
            ["push rsp", "pop rsp"],
            ["pushfw", f"pop {self.register(2)}"],
            ["pushw 7", f"pop {self.register(2)}"],
            [f"push {self.immediate(4)}", f"pop {self.register()}"],
        ]
        self.emit(*self.pick(*forms))

    def any_string(self) -> None:
        """With equal operands and planted bytes, so that comparisons stop at any point."""
        operation, suffix = self.pick("movs", "stos", "lods", "cmps", "scas"), self.pick(*"bwdq")
        compares = operation in ("cmps", "scas")
        prefix = self.pick("", "repe", "repne") if compares else self.pick("", "rep", "rep")
        count = self.pick(0, 1, 2, 3, 9, 30 if self.repeat < 20 else 4)
        source = self.middle()
        self.emit(f"lea rsi, {source}")
        if operation in ("movs", "lods", "cmps") and self.chance(0.3):
            prefix += f" {self.set_base(source)}"
            self.emit("mov esi, 0")
        elif "high" not in self.layout and self.chance(0.3):
            prefix += " addr32"
            count += 5 << 32
        self.emit(f"lea rdi, {self.pick(source, self.middle())}", f"movabs rcx, {count}")
        self.emit(f"mov rax, [rdi + {self.pick(0, 8, -8, 16)}]")
        string = f"{prefix} {operation}{suffix}"
        self.emit(*self.pick([string], [string], ["std", string, "cld"]))

    def mask(self, size: int) -> str:
        """An operand whose bytes have their signs all set, all clear, or at random."""
        patterns = [
            b"\xff" * size,
            b"\x7f" * size,
            *(self.random.randbytes(size) for _ in range(3)),
        ]
        name = self.label()
        self.data.append(f"{name}: .byte {', '.join(map(str, self.pick(*patterns)))}")
        return f"[rip + {name}]"

    def indexes(self, size: int) -> str:
        name, values = self.label(), (str(self.random.randrange(-40, 40)) for _ in range(16))
        self.data.append(f"{name}: .{size}byte {', '.join(values)}")
        return f"[rip + {name}]"

    def byte_mask(self) -> None:
        prefix = ""
        if self.chance(0.3):
            prefix = f"{self.set_base(self.middle())} "
        self.emit("mov edi, 8" if prefix else f"lea rdi, {self.middle()}")
        if self.chance(0.3):
            mask = f"mm{self.random.randrange(8)}"
            self.emit(f"movq mm1, {self.place(8)}", f"movq {mask}, {self.mask(8)}")
            self.emit(f"{prefix}maskmovq mm1, {mask}", "emms")
        else:
            mask, vex = self.vector(), self.pick("", "v" if "avx2" in self.features else "")
            self.emit(f"movups {mask}, {self.mask(16)}")
            self.emit(f"{prefix}{vex}maskmovdqu {self.vector()}, {mask}")

    def sign_mask(self) -> None:
        if "avx2" not in self.features:
            return self.byte_mask()
        size = self.pick(16, 32)
        mask, data = self.vector(size), self.vector(size)
        mnemonic = self.pick("vmaskmovps", "vmaskmovpd", "vpmaskmovd", "vpmaskmovq")
        self.emit(f"vmovups {mask}, {self.mask(size)}")
        memory = self.memory(size)
        self.emit(
            f"{mnemonic} {self.pick(f'{data}, {mask}, {memory}', f'{memory}, {mask}, {data}')}"
        )

    def gather(self) -> None:
        if "avx2" not in self.features:
            return self.byte_mask()
        index_size, size, base = self.pick(4, 8), self.pick(4, 8), self.register()
        count = self.pick(16, 32) // max(index_size, size)
        data, mask, index = (
            f"{'y' if count * width > 16 else 'x'}mm{number}"
            for width, number in zip(
                (size, size, index_size), self.random.sample(range(16), 3), strict=True
            )
        )
        segment = f"{self.set_base(self.middle())}:" if self.chance(0.2) else ""
        self.emit(f"mov {base}, 16" if segment else f"lea {base}, {self.middle()}")
        self.emit(
            f"vmovups {index}, {self.indexes(index_size)}", f"vmovups {mask}, {self.mask(32)}"
        )
        by = "dq"[index_size // 8]
        mnemonic = self.pick(f"vpgather{by}{'dq'[size // 8]}", f"vgather{by}p{'sd'[size // 8]}")
        place = f"{segment}[{base} + {index} * {self.pick(*SIZES)} + {self.pick(0, -8, 24)}]"
        self.emit(f"{mnemonic} {data}, {place}, {mask}")

    def set_opmask(self) -> str:
        mask = f"k{self.random.randrange(1, 8)}"
        self.emit(f"kmovq {mask}, {self.mask(8)}")
        return f"{{{mask}}}"

    def opmask(self) -> None:
        mask, base = self.set_opmask(), self.register()
        vector = f"{self.pick(*'xyz')}mm{self.random.randrange(32)}"
        move = self.pick("vmovdqu8", "vmovdqu16", "vmovdqu32", "vmovdqu64", "vmovups")
        place = f"[{base} + {self.pick(0, 64, -128, 5)}]"
        forms = [
            f"{move} {vector}{mask}{self.pick('', '{z}')}, {place}",
            f"{move} {place}{mask}, {vector}",
            f"{self.pick('vpaddb', 'vpaddd')} {vector}{mask}, {vector}, {place}",
            f"vpaddd {vector}, {vector}, dword bcst {place}",
            f"vpcompress{self.pick(*'dq')} {place}{mask}, {vector}",
            f"vpexpand{self.pick(*'dq')} {vector}{mask}, {place}",
        ]
        self.emit(f"lea {base}, {self.middle()}", self.pick(*forms))

    def scatter(self) -> None:
        size, width, base = self.pick(4, 8), self.pick(*"xyz"), self.register()
        data, index = (f"{width}mm{number}" for number in self.random.sample(range(32), 2))
        self.emit(f"vmovups {index}, {self.indexes(size)}", f"lea {base}, {self.middle()}")
        mask, place = self.set_opmask(), f"[{base} + {index} * {self.pick(*SIZES)} + 16]"
        suffix = "dd" if size == 4 else "qq"
        self.emit(
            self.pick(
                f"vpgather{suffix} {data}{mask}, {place}",
                f"vpscatter{suffix} {place}{mask}, {data}",
            )
        )

    def x87(self) -> None:
        integers, reals = ("word", "dword", "qword"), ("dword", "qword", "tbyte")
        for choices in (
            [("fld", reals), ("fild", integers), ("fbld", ["tbyte"])],
            [("fadd", reals[:2]), ("fimul", integers[:2]), ("fcom", reals[:2]), ("fst", reals[:2])],
            [("fstp", reals), ("fistp", integers), ("fisttp", integers), ("fbstp", ["tbyte"])],
        ):
            mnemonic, pointers = self.pick(*choices)
            self.emit(f"{mnemonic} {self.pick(*pointers)} ptr {self.place(16)}")

    def saved_state(self) -> None:
        pairs = [
            ("fxsave", "fxrstor"),
            ("fxsave64", "fxrstor64"),
            ("fnsave", "frstor"),
            ("fnstenv", "fldenv"),
            ("fnstcw", "fldcw"),
            ("stmxcsr", "ldmxcsr"),
        ]
        if "avx2" in self.features and self.chance(0.5):
            pairs = [("xsave", "xrstor"), ("xsave64", "xrstor64"), ("xsaveopt", "xrstor")]
            self.emit(f"mov eax, {self.random.randrange(8)}", "mov edx, 0")
        place = self.pick("[rip + saved]", "[rsi + 64]")
        self.emit("lea rsi, [rip + saved - 64]", *(f"{name} {place}" for name in self.pick(*pairs)))

    def uncommon(self) -> None:
        vector = self.vector()
        self.emit(
            self.pick(
                f"movnti {self.relative_memory(8)}, {self.register()}",
                f"movntdq {self.relative_memory(16)}, {vector}",
                f"{self.pick('lddqu', 'movntdqa')} {vector}, {self.place(16)}",
                f"{self.pick('movhps', 'movddup', 'pmovzxbw')} {vector}, {self.relative_memory(8)}",
                f"pmovsxbq {vector}, {self.relative_memory(2)}",
                f"pextrb {self.relative_memory(1)}, {vector}, 3",
                f"mov {self.relative_memory(2)}, ds",
                f"{self.pick('prefetchw', 'prefetchnta')} [{self.register()}]",
                f"nop dword ptr [{self.register()}]",
                "mfence",
            )
        )

    def kernel_write(self) -> None:
        if self.repeat > 20:
            return self.alu()
        self.emit(f"mov eax, {RT_SIGPROCMASK}", "mov edi, 0", "mov esi, 0")
        saved = f"[rip + {self.quads('0')}]"
        self.emit(f"mov {saved}, r10", f"lea rdx, {self.middle()}", "mov r10d, 8", "syscall")
        self.emit(f"mov r10, {saved}", "mov r11d, 0")
