"""Where the code cache lies in the emulated processor's address space.

It has the top 2 GiB, which no program can map, and which generated code reaches by absolute
address. Offsets are from BASE. The parts up to SLOTS are shared by all caches.
"""

PAGE, LARGE_PAGE = 1 << 12, 1 << 21
MASK = 2**64 - 1
USER_END = 1 << 47
BASE = 2**64 - 2**31

RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11 = range(12)
RIP, RFLAGS, FS_BASE, GS_BASE = range(16, 20)
ARITHMETIC_FLAGS = 0x8D5

_SKEW = 5 * PAGE  # keeps arrays with a common index apart in the TLB

# Words.
CLOCK, TARGET, SAVED_RCX, SAVED_RDX, SAVED_BASE, FS_COPY, GS_COPY = range(0, 56, 8)
SAVED_VECTOR = 64

# A byte for each value of 16 bits: 1 if an access or a return there may be wanted.
FILTER_SIZE = 1 << 16
FINE_FILTER, COARSE_FILTER, RETURN_FILTER = (FILTER_SIZE * number for number in (1, 2, 3))

# The clock runs up to 0. It is also the index of an instruction's row, from the end of a column.
ROWS = 1 << 16
NUMBER, ADDRESS, SECOND_ADDRESS, OUTCOME, STACK_POINTER, *VALUES = (
    (2 + number) * (8 * ROWS + _SKEW) for number in range(11)
)

GUARD = 4 * LARGE_PAGE
"""Nothing is mapped here. Generated code tests a number without flags by a load from just below."""
LONGEST_RUN = GUARD // 2

STUBS = 5 * LARGE_PAGE
"""A `hlt` for each slot, to which it leads until it is linked."""
SLOT_COUNT = 1 << 19
LOOKUP = STUBS + SLOT_COUNT

SLOTS = 6 * LARGE_PAGE
"""A word for each target of a direct branch."""
WAYS = 4
KEYS = SLOTS + 8 * SLOT_COUNT
"""For indirect branches, by the low bits of the target: its negative, and its block."""
ENTRIES = KEYS + WAYS * 8 * FILTER_SIZE + _SKEW
CODE = SLOTS + 5 * LARGE_PAGE
END = CODE + 24 * LARGE_PAGE
