/*
 * The table of system calls. Each file beside this one holds the rows of one family, and the hooks
 * for what a row cannot say. CONTRIBUTING.md has the recipe for adding one.
 */
#pragma once

#include "recorder/syscalls/numbers.h"
#include "recorder/task.h"

enum support {
    RECORDED,
    REFUSED,     /* fails as on a kernel that lacks it, so that programs fall back */
    UNSUPPORTED, /* ends the recording */
};

enum blocking {
    /* Other threads may run meanwhile just if the call has no effect to log. */
    BLOCKS_IF_PLAIN,
    MAY_BLOCK, /* they may, and its outputs go through scratch memory */
    NEVER_BLOCKS,
};

#define FIXED(argument, type) {SIZE_FIXED, argument, 0, sizeof(type)}
#define ARRAY(argument, count, type) {SIZE_ARRAY, argument, count, sizeof(type)}
/* As many elements as the result says. */
#define RESULT(argument, count, type) {SIZE_FROM_RESULT, argument, count, sizeof(type)}
/* `length` points to a socklen_t, which is an output too. */
#define SOCKET_DATA(argument, length) {SIZE_IN_POINTER, argument, length, 1}
/* As many bytes as the result says, over an array of iovec. */
#define IO_VECTOR(argument, count) {SIZE_VECTOR, argument, count, 16}

/* Where the bytes come from that a call writes to a descriptor. */
enum sink_data {
    NO_SINK,
    DATA_BUFFER,
    DATA_VECTOR,
    DATA_MESSAGE,
    DATA_FROM_DESCRIPTOR,
    DATA_UNSEEN
};

/* How a call that fails with EINTR, where others would restart, is told how long to wait. */
enum timeout_kind { TIMEOUT_NONE, TIMEOUT_MILLISECONDS, TIMEOUT_TIMESPEC, TIMEOUT_OF_SOCKET };

struct syscall {
    int number;
    const char *name;
    enum support support;
    const char *reason; /* why it is not recorded, or a note on how it is */
    int refusal;        /* the errno, if not ENOSYS */
    enum blocking blocking;
    enum gate buffered; /* when the runtime may make it by itself, with no hook */
    struct output writes[4];
    struct {
        uint8_t data;       /* enum sink_data */
        uint8_t descriptor; /* the argument written to */
        uint8_t offset;     /* the argument with the offset, if not 0 */
        uint8_t source;     /* of DATA_FROM_DESCRIPTOR; a pointer to its offset follows it */
    } sink;
    struct {
        uint8_t kind, argument;
    } timeout;
    /* Whether it may change what other processes map, or who shares memory; see groups.h. */
    bool (*reaches)(const struct task *, const struct call *);
    void (*prepare)(struct task *, struct call *);
    void (*finish)(struct task *, struct call *); /* after `writes` are logged */
};

#define CALL(call, ...) {.number = __NR_##call, .name = #call, __VA_ARGS__}
#define PLAIN(call) {.number = __NR_##call, .name = #call}
#define QUICK(call, ...) CALL(call, .buffered = GATE_QUICK, __VA_ARGS__)
#define REFUSE(call, why) CALL(call, .support = REFUSED, .reason = (why))
#define WAITS_FOR_PEER .blocking = MAY_BLOCK, .timeout = {.kind = TIMEOUT_OF_SOCKET}
#define END_OF_ROWS {.name = NULL}

extern const struct syscall file_syscalls[], transfer_syscalls[], control_syscalls[],
    socket_syscalls[], polling_syscalls[], memory_syscalls[], process_syscalls[], clone_syscalls[],
    signal_syscalls[], futex_syscalls[], ipc_syscalls[], time_syscalls[], system_syscalls[];

void syscall_table_set_up(struct buffered_call *buffered);
/* An unknown number gets a row with no name that refuses it. */
const struct syscall *syscall_row(int number);
/* The first output that the runtime logs for it, if it is buffered. */
struct output syscall_buffered_output(const struct syscall *row);
bool always(const struct task *task, const struct call *call);
bool syscall_may_block(const struct syscall *row);
/* By number, each ended by a zero byte. */
void syscall_names(byte_vector *out);
void syscall_table_print(void);

/* One request of a call that takes many, such as ioctl. */
struct request {
    uint32_t code;
    uint16_t size; /* that it writes through the pointer */
    bool may_block;
};

#define WRITES(request, type) {request, sizeof(type), false}
#define SETS(request) {request, 0, false}
#define WAITS(request) {request, 0, true}

/* Adds the request's output, or marks the call as unknown. */
void syscall_prepare_request(struct task *task, const struct request *requests, size_t count,
                             uint32_t code, unsigned pointer_argument);
_Noreturn void syscall_fail_on_unknown_request(const struct task *task);

/* clone.c: the reaction to the report of a new thread or process. */
void clone_on_report(struct task *parent);
/* futex.c: logs what waiters for priority-inheritance locks wrote on being woken. */
void futex_settle_waiters(void);
