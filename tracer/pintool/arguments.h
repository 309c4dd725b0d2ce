/* The IARG kinds: what each means at an instruction, and where its value comes from. */
#pragma once

#include "pintool/operands.h"
#include "pintool/protocol.h"

enum source {
    FROM_CONSTANT, /* `value` */
    FROM_THREAD,
    FROM_OPERAND, /* its address */
    FROM_OUTCOME, /* whether a branch is taken, or a conditional move moves */
    FROM_TARGET,
    FROM_MASK,
    FROM_ACCESSES,
    FROM_ANY_ITERATION,
    FROM_FIRST_ITERATION,
    FROM_TOOL_REFERENCE,
    /* The rest need the program's state. */
    FROM_REGISTER, /* `value` is the REG */
    FROM_REGISTER_COPY,
    FROM_STACK, /* the word `value` bytes above rsp */
    FROM_EXPLICIT_OPERAND,
    FROM_SYSCALL_RESULT,
    FROM_SYSCALL_ERROR,
    FROM_CONTEXT,
    SOURCE_COUNT,
};

struct argument {
    uint8_t source;
    uint8_t width;   /* of its field in a trace buffer */
    uint32_t offset; /* of that field */
    uint64_t value;
    union {
        struct operand operand;
        struct place place;
    };
};

/* Refuses an unknown kind. */
bool arguments_take_value(pinball_word kind);
/* Refuses one that has no meaning there. */
struct argument arguments_prepare(pinball_word kind, pinball_word value, struct ins *ins,
                                  enum IPOINT point);
bool arguments_need_state(const struct argument *argument);
/* At the present moment. `number` is its place in the call. */
uint64_t arguments_evaluate(const struct argument *argument, size_t number);
