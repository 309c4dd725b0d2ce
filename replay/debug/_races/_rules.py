"""What the libraries' functions mean. The enums are the twins of those in races.h."""

from enum import IntEnum, auto
from typing import NamedTuple

from replay._allocators import ALLOCATORS, Effect, Signature


class Action(IntEnum):
    LOCK = 1
    UNLOCK = auto()
    WRITE_LOCK = auto()
    SHARED_UNLOCK = auto()
    WAIT = auto()
    EXCHANGE = auto()
    BARRIER = auto()
    ONCE = auto()
    GUARD = auto()
    RESET = auto()
    JOIN = auto()
    SYSCALL = auto()
    ALLOCATE = auto()
    REALLOCATE = auto()
    FREE = auto()
    MEMORY = auto()
    DELEGATE = auto()
    PARALLEL = auto()
    TEAM_BARRIER = auto()
    TASK = auto()
    TASK_LOOP = auto()
    TASK_WAIT = auto()


class Success(IntEnum):
    ALWAYS = 0
    ZERO = auto()
    NONZERO = auto()


class Length(IntEnum):
    COUNT = 0
    FIRST_BYTE = auto()
    RESULT = auto()
    STRING = auto()
    PRINTED = auto()
    FOUND = auto()
    STORED = auto()


_NONE = 8
_CRITICAL, _ATOMIC, _LOADER = range(16, 19)  # one for the process
_ORDERED, _COPY = range(32, 34)  # one for each team


class Rule(NamedTuple):
    """Operands are the numbers of arguments."""

    action: Action
    object: int = 0
    success: Success = Success.ALWAYS
    amount: int = _NONE
    factor: int = _NONE
    length: Length = Length.COUNT
    target: int = _NONE
    source: int = _NONE
    other_source: int = _NONE
    is_for_any_caller: bool = False
    mutes: bool = False
    """Nothing that happens inside it counts, even if the program brings its own version."""


def _allocator(signature: Signature) -> Rule:
    rule = Rule(Action.DELEGATE, is_for_any_caller=True, mutes=True)
    if signature.effect == Effect.ALLOCATE_THROUGH_POINTER:
        return rule
    amount, factor = (_NONE if each is None else each for each in signature[1:])
    return rule._replace(action=Action[signature.effect.name], amount=amount, factor=factor)


_MEMORY = Rule(Action.MEMORY, mutes=True)
_memory = _MEMORY._replace

_FAMILIES: list[tuple[Rule, str]] = [
    (
        Rule(Action.LOCK, success=Success.ZERO),
        """pthread_mutex_lock pthread_mutex_trylock pthread_mutex_timedlock pthread_mutex_clocklock
        pthread_spin_lock pthread_spin_trylock pthread_rwlock_rdlock pthread_rwlock_tryrdlock
        pthread_rwlock_timedrdlock pthread_rwlock_clockrdlock sem_wait sem_trywait sem_timedwait
        sem_clockwait sem_getvalue mtx_lock mtx_trylock mtx_timedlock ftrylockfile""",
    ),
    (
        Rule(Action.UNLOCK),
        """pthread_mutex_unlock pthread_spin_unlock sem_post mtx_unlock omp_unset_lock
        omp_unset_nest_lock GOMP_critical_name_end funlockfile""",
    ),
    (
        Rule(Action.WRITE_LOCK, success=Success.ZERO),
        """pthread_rwlock_wrlock pthread_rwlock_trywrlock pthread_rwlock_timedwrlock
        pthread_rwlock_clockwrlock""",
    ),
    (Rule(Action.LOCK), "flockfile"),
    (Rule(Action.SHARED_UNLOCK), "pthread_rwlock_unlock"),
    (Rule(Action.RESET), "pthread_mutex_init pthread_rwlock_init sem_init mtx_init"),
    (
        Rule(Action.WAIT, object=1),
        "pthread_cond_wait pthread_cond_timedwait pthread_cond_clockwait cnd_wait cnd_timedwait",
    ),
    (Rule(Action.BARRIER), "pthread_barrier_wait"),
    (Rule(Action.ONCE), "pthread_once call_once"),
    (Rule(Action.GUARD, mutes=True), "__cxa_guard_acquire"),
    (Rule(Action.UNLOCK, mutes=True), "__cxa_guard_release __cxa_guard_abort"),
    (
        Rule(Action.JOIN, success=Success.ZERO, is_for_any_caller=True),
        "pthread_join pthread_tryjoin_np pthread_timedjoin_np pthread_clockjoin_np thrd_join",
    ),
    (Rule(Action.EXCHANGE, _LOADER), "dlopen dlmopen"),
    (Rule(Action.SYSCALL), "syscall"),
    *((_allocator(signature), name) for name, signature in ALLOCATORS.items()),
    # libgomp
    (
        Rule(Action.PARALLEL),
        """GOMP_parallel GOMP_parallel_reductions GOMP_parallel_sections GOMP_parallel_loop_static
        GOMP_parallel_loop_dynamic GOMP_parallel_loop_guided GOMP_parallel_loop_runtime
        GOMP_parallel_loop_nonmonotonic_dynamic GOMP_parallel_loop_nonmonotonic_guided
        GOMP_parallel_loop_nonmonotonic_runtime GOMP_parallel_loop_maybe_nonmonotonic_runtime""",
    ),
    (
        Rule(Action.TEAM_BARRIER),
        """GOMP_barrier GOMP_barrier_cancel GOMP_loop_end GOMP_loop_end_cancel GOMP_sections_end
        GOMP_sections_end_cancel GOMP_workshare_task_reduction_unregister""",
    ),
    (Rule(Action.LOCK), "omp_set_lock omp_set_nest_lock GOMP_critical_name_start"),
    (Rule(Action.LOCK, success=Success.NONZERO), "omp_test_lock omp_test_nest_lock"),
    (Rule(Action.LOCK, _CRITICAL), "GOMP_critical_start"),
    (Rule(Action.UNLOCK, _CRITICAL), "GOMP_critical_end"),
    (Rule(Action.LOCK, _ATOMIC), "GOMP_atomic_start"),
    (Rule(Action.UNLOCK, _ATOMIC), "GOMP_atomic_end"),
    (Rule(Action.LOCK, _ORDERED), "GOMP_ordered_start GOMP_doacross_wait GOMP_doacross_ull_wait"),
    (Rule(Action.UNLOCK, _ORDERED), "GOMP_ordered_end GOMP_doacross_post GOMP_doacross_ull_post"),
    (Rule(Action.LOCK, _COPY), "GOMP_single_copy_start"),
    (Rule(Action.UNLOCK, _COPY), "GOMP_single_copy_end"),
    (Rule(Action.TASK), "GOMP_task"),
    (Rule(Action.TASK_LOOP), "GOMP_taskloop GOMP_taskloop_ull"),
    (Rule(Action.TASK_WAIT), "GOMP_taskwait GOMP_taskwait_depend GOMP_taskgroup_end"),
    # Functions that work on the caller's memory
    (
        _memory(target=0, source=1, amount=2),
        "memcpy memmove mempcpy __memcpy_chk __memmove_chk __mempcpy_chk",
    ),
    (_memory(target=0, amount=2), "memset __memset_chk"),
    (_memory(target=0, amount=1), "bzero explicit_bzero __explicit_bzero_chk"),
    (_memory(source=0, other_source=1, amount=2), "memcmp bcmp __memcmpeq"),
    (_memory(source=0, length=Length.STRING), "strlen"),
    (_memory(source=0, amount=1, length=Length.STRING), "strnlen"),
    (_memory(source=0, length=Length.FOUND), "strchr strchrnul strrchr rawmemchr strstr strpbrk"),
    (_memory(source=0, amount=2, length=Length.FOUND), "memchr"),
    (_memory(source=0, other_source=1, length=Length.FIRST_BYTE), "strcmp strcasecmp"),
    (_memory(source=0, other_source=1, amount=2, length=Length.FIRST_BYTE), "strncmp strncasecmp"),
    (_memory(source=0, length=Length.FIRST_BYTE), "strdup"),
    (
        _memory(target=0, source=1, length=Length.STORED),
        "strcpy stpcpy strcat __strcpy_chk __stpcpy_chk __strcat_chk",
    ),
    (_memory(target=0, source=1, amount=2, length=Length.STORED), "strncpy stpncpy strncat"),
    (_memory(target=0, length=Length.PRINTED), "sprintf vsprintf __sprintf_chk __vsprintf_chk"),
    (
        _memory(target=0, amount=1, length=Length.PRINTED),
        "snprintf vsnprintf __snprintf_chk __vsnprintf_chk",
    ),
    # These can be cancelled or call the program back, so they do not mute.
    (Rule(Action.MEMORY, target=1, amount=2, length=Length.RESULT), "read pread recv recvfrom"),
    (Rule(Action.MEMORY, source=1, amount=2), "write pwrite send sendto"),
    (Rule(Action.MEMORY, target=0, amount=2, factor=1, length=Length.RESULT), "fread"),
    (Rule(Action.MEMORY, source=0, amount=2, factor=1), "fwrite"),
]

RULES = {name: rule for rule, names in _FAMILIES for name in names.split()}
"""By raw name."""

STRING_METHODS = "_ZNSt7__cxx1112basic_string", "_ZNKSt7__cxx1112basic_string"
FOR_ITS_CALLER = Rule(Action.DELEGATE)
"""What a method of std::string copies or frees in the C++ library counts as its caller's doing."""
