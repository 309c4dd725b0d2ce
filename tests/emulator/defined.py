"""The oracle's random programs, kept to x86-64-v2 and to flags that are defined."""

from oracle.memory_generator import ALL_FAMILIES, MemoryGenerator

_FAMILIES = [name for name in ALL_FAMILIES if name not in ("masks", "state")]
_DEFINE_ONLY_CARRY = (
    *("sar", "rol", "ror", "rcl", "rcr", "shld", "shrd"),
    *("mul", "imul", "bt", "bts", "btr", "btc"),
)
_DEFINE_NONE = "div", "idiv", "bsf", "bsr", "shl", "shr"


class DefinedGenerator(MemoryGenerator):
    def __init__(self, seed, layout):
        super().__init__(seed, layout, _FAMILIES)
        self.features = frozenset()

    def emit(self, *lines):
        for line in lines:
            super().emit(line)
            mnemonic = line.removeprefix("lock ").split()[0]
            if mnemonic in _DEFINE_NONE:
                super().emit("cmp rax, rbx")
            elif mnemonic in _DEFINE_ONLY_CARRY:
                super().emit("adc rax, 0")
