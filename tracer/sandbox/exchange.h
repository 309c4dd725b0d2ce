/*
 * The contract between the engine and a sandbox; replay/_exchange.py is the twin.
 *
 * They share a socket and `struct exchange`. The engine fills in the request and sends one byte,
 * with any descriptors; the sandbox fills in the reply and sends one byte back. Before that, the
 * engine sends the base address for the runtime, and then one byte with the exchange's memory.
 */
#pragma once

#include "runtime/probes.h"

enum {
    CONTROL_SOCKET = 0,
    MAX_DESCRIPTORS = 32,
    MAX_THREADS = 1 << 14,
    INPUT_SIZE = 8 << 20,
    OUTPUT_SIZE = 4 << 20,
    STREAM_WORDS = 1 << 19,
};

enum command {
    COMMAND_APPLY,    /* the steps and operations in `input`, up to `argument` bytes */
    COMMAND_CONTINUE, /* after any status below STATUS_MALFORMED, but STATUS_DONE */
    COMMAND_FORK,     /* the last two descriptors are the socket and the exchange of the copy */
    COMMAND_READ,     /* `size` bytes at `argument` into `output` */
    COMMAND_THREAD,   /* into `output`: the registers of slot `argument`, then each component */
};

/* What the engine puts between a pinball's steps, in the same encoding. */
enum operation {
    OPERATION_SWITCH = STEP_KIND_COUNT, /* slot, position */
    OPERATION_EXPECT,                   /* position */
    OPERATION_COPY_THREAD,              /* from slot, to slot */
    OPERATION_MAP,     /* address, size, access, descriptor number or nil, offset */
    OPERATION_UNMAP,   /* address, size */
    OPERATION_PROTECT, /* address, size, access */
    OPERATION_MOVE,    /* address, size, access, new address */
    OPERATION_DISCARD, /* address, size */
    OPERATION_END,
};

enum status {
    STATUS_DONE,
    STATUS_PAUSED, /* at `pause_position`, with instructions left to run */
    STATUS_OUTPUT_FULL,
    STATUS_PROBE,        /* `detail` is the hits */
    STATUS_BEFORE_WRITE, /* of a step, to `reach` */
    STATUS_AFTER_WRITE,  /* from here to STATUS_SYSCALL_EXIT, the step is done */
    STATUS_SYSCALL_ENTRY,
    STATUS_SYSCALL_EXIT,
    STATUS_MALFORMED,
    STATUS_REFUSED,         /* by the kernel; `detail` is the errno */
    STATUS_WRONG_STOP,      /* `detail` is the stop that was found */
    STATUS_WRONG_REGISTERS, /* `detail` is their checksum */
    STATUS_WRONG_OUTPUT,    /* `detail` is its checksum */
    STATUS_BAD_ADDRESS,
    STATUS_MISSING_STATE, /* `detail` is the xstate component that this processor lacks */
};

enum option {
    OPTION_STOP_AT_SYSCALLS = 1,
    OPTION_RESTART_PROBES = 2,
    OPTION_SECOND_STREAM = 4, /* the engine can read one while the other fills */
};

struct request {
    uint64_t command, argument, size, pause_position;
    uint64_t options, enough_words;
};

struct reply {
    uint64_t status, detail;
    uint64_t step_offset; /* in `input`, of the step that did not finish */
    uint64_t position, expected_position;
    uint64_t last_signal;
    uint64_t output_size, stream_words;
    struct span reach;
    uint64_t top_of_stack; /* after STATUS_PROBE: the word at rsp, or 0 */
    struct registers registers;
};

/* `output` holds a series of these, each followed by its bytes. */
struct output_header {
    uint32_t stream, size;
} __attribute__((packed));

struct exchange {
    struct request request;
    struct reply reply;
    uint8_t input[INPUT_SIZE] __attribute__((aligned(4096)));
    uint8_t output[OUTPUT_SIZE];
    uint64_t streams[2][STREAM_WORDS];
    uint32_t counters[MAX_PIECES];
    union {
        struct probe_settings probes;
        uint8_t room_for_probes[1 << 20];
    };
    struct guide guide;
};
