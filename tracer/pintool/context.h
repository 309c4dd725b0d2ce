/* A CONTEXT, and the registers behind it. */
#pragma once

#include "pintool/channel.h"
#include "runtime/steps.h"

struct context {
    enum { CONTEXT_SAVED, CONTEXT_PRESENT, CONTEXT_UNKNOWN } kind;
    struct registers registers; /* if it is saved */
};

_Static_assert(sizeof(struct context) <= PINBALL_CONTEXT_WORDS * sizeof(pinball_word),
               "a tool leaves this much room");

extern uint64_t context_syscall_number;

/* The one that always stands for the present moment. */
pinball_word present_context(void);

struct place context_place(pinball_word reg);
/* Of the present moment. `to` has room for the register. */
void context_read(pinball_word reg, struct place place, void *to);

/* Pin gives -1 for a failure, and the cause apart. */
uint64_t syscall_result(uint64_t rax);
uint64_t syscall_error(uint64_t rax);
