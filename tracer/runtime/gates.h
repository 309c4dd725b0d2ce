/*
 * Buffered system calls: those that the runtime makes and logs by itself, with no stop.
 *
 * Such a call must not wait, for its thread holds the turn, and it must have no effect that only
 * the recorder can log. Many calls are like that only with some arguments or descriptors. A *gate*
 * finds out, by asking the kernel each time, so that nothing has to be remembered about
 * descriptors.
 */
#pragma once

#include "runtime/image.h"
#include "runtime/steps.h"

enum gate {
    GATE_SHUT,
    GATE_OPEN,  /* it changes nothing that another thread could see */
    GATE_QUICK, /* it does, so this gate and those that follow are shut under chaos */
    GATE_READ,
    GATE_WRITE,
    GATE_RECEIVE,
    GATE_SEND,
    GATE_OPEN_FILE,
    GATE_CLOSE,
    GATE_FCNTL,
    GATE_FUTEX,
    GATE_POLL,
    GATE_EPOLL,
    GATE_COUNT,
};

enum sizing { SIZE_NONE, SIZE_FIXED, SIZE_ARRAY, SIZE_FROM_RESULT, SIZE_IN_POINTER, SIZE_VECTOR };

/* Memory that the kernel writes, through the pointer in an argument. */
struct output {
    uint8_t sizing, argument;
    uint8_t count; /* the argument that gives the number of elements */
    uint16_t size; /* of an element */
};

struct buffered_call {
    uint8_t gate;
    struct output outputs[2]; /* sized up to SIZE_FROM_RESULT */
};

enum { LARGEST_BUFFERED_OUTPUT = 256 << 10, KNOWN_RANGES = 4, INODE_FILTER_BITS = 4096 };

/* What the recorder tells the gates, whenever it resumes a thread. */
struct clearance {
    uint8_t last_gate; /* those after it are shut */
    bool has_leases;   /* so that opening a file can wait for the program itself */
    uint64_t proc_device;
    /* A kernel that meets a bad page can write more than it says, so large outputs must lie here.
     */
    struct {
        uint64_t start, end;
    } writable[KNOWN_RANGES];
    /* By the low bits of the inode: what is mapped, and what leads to standard output or error. */
    uint8_t watched[INODE_FILTER_BITS / 8];
};

static inline void clearance_watch(struct clearance *clearance, uint64_t inode)
{
    clearance->watched[inode % INODE_FILTER_BITS / 8] |= 1 << inode % 8;
}

/* Under O_DIRECT, a read that meets the end of the file writes more than it says. */
static inline bool gates_may_overrun(uint64_t room, int64_t result)
{
    enum { SMALLEST_BLOCK = 512 };
    return result > 0 && (uint64_t)result < room && room % SMALLEST_BLOCK == 0;
}

#pragma GCC visibility push(hidden)

/* `words` are its number and its six arguments. */
long untraced_syscall(const long *words);

#define SYSTEM_CALL(name, ...) untraced_syscall((const long[7]){__NR_##name, __VA_ARGS__})

/*
 * Makes the call that `registers` hold, if it can be buffered. Otherwise it returns false, and
 * nothing has happened that making the call again would not repeat.
 */
bool gates_try(const struct buffered_call *call, const struct clearance *clearance,
               const struct registers *registers, long *result);

/* How many bytes of the output a call that succeeded has written. */
uint64_t gates_output_size(const struct buffered_call *call, struct output output,
                           const struct registers *registers, long result);

#pragma GCC visibility pop
