/*
 * The contract between the engine and a sandbox; replay/_exchange.py is the twin.
 *
 * They share a socket and `struct exchange`. The engine fills in the request and sends one byte,
 * with any descriptors; the sandbox fills in the reply and sends one byte back. Before that, the
 * engine sends the base address for the runtime, and then one byte with the exchange's memory.
 */
#pragma once

#include "runtime/steps.h"

enum {
    CONTROL_SOCKET = 0,
    MAX_DESCRIPTORS = 32,
    MAX_THREADS = 1 << 14,
    INPUT_SIZE = 8 << 20,
    OUTPUT_SIZE = 4 << 20,
};

enum command {
    COMMAND_APPLY,    /* the steps and operations in `input`, up to `argument` bytes */
    COMMAND_CONTINUE, /* after STATUS_PAUSED or STATUS_OUTPUT_FULL */
    COMMAND_FORK,     /* descriptors: the socket and the exchange of the copy */
    COMMAND_READ,     /* `size` bytes at `argument` into `output` */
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
    STATUS_MALFORMED,
    STATUS_REFUSED,         /* by the kernel; `detail` is the errno */
    STATUS_WRONG_STOP,      /* `detail` is the stop that was found */
    STATUS_WRONG_REGISTERS, /* `detail` is their checksum */
    STATUS_WRONG_OUTPUT,    /* `detail` is its checksum */
    STATUS_BAD_ADDRESS,
    STATUS_MISSING_STATE, /* `detail` is the xstate component that this processor lacks */
};

struct request {
    uint64_t command, argument, size, pause_position;
};

struct reply {
    uint64_t status, detail;
    uint64_t step_offset; /* in `input`, of the step that did not finish */
    uint64_t position, expected_position;
    uint64_t last_signal;
    uint64_t output_size;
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
};
