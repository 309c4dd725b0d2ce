"""The functions of the C and C++ allocators, and what their arguments mean."""

from enum import IntEnum, auto
from typing import NamedTuple


class Effect(IntEnum):
    ALLOCATE = auto()
    ALLOCATE_THROUGH_POINTER = auto()
    """The block is stored where the first argument points."""
    REALLOCATE = auto()
    FREE = auto()


class Signature(NamedTuple):
    """The size is the product of the arguments with these numbers. An old block is the first."""

    effect: Effect
    amount: int | None = None
    factor: int | None = None


_FAMILIES = {
    Signature(Effect.ALLOCATE, 0): """malloc valloc pvalloc _Znwm _Znam _ZnwmRKSt9nothrow_t
        _ZnamRKSt9nothrow_t _ZnwmSt11align_val_t _ZnamSt11align_val_t""",
    Signature(Effect.ALLOCATE, 0, 1): "calloc",
    Signature(Effect.ALLOCATE, 1): "memalign aligned_alloc",
    Signature(Effect.ALLOCATE_THROUGH_POINTER, 2): "posix_memalign",
    Signature(Effect.REALLOCATE, 1): "realloc",
    Signature(Effect.REALLOCATE, 1, 2): "reallocarray",
    Signature(Effect.FREE): """free _ZdlPv _ZdaPv _ZdlPvm _ZdaPvm _ZdlPvSt11align_val_t
        _ZdaPvSt11align_val_t _ZdlPvmSt11align_val_t _ZdaPvmSt11align_val_t""",
}

ALLOCATORS = {name: signature for signature, names in _FAMILIES.items() for name in names.split()}
"""By raw name."""
