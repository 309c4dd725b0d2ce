/* The program's threads are only saved registers here. One of them is in the processor. */
#pragma once

#include "runtime/steps.h"
#include "x86/xstate.h"

void threads_set_up(void);

/* Slots are below MAX_THREADS. */
void threads_switch(size_t slot);
void threads_copy(size_t from, size_t to);
struct registers threads_current_registers(void);

/* Writes its registers, and then each component in order; zeros if the processor lacks it. */
void threads_describe(size_t slot, uint8_t *out);

/* These change the current thread, and return false if the processor rejects the value. */
bool threads_set_register(size_t index, uint64_t value);
bool threads_set_vector_state(const struct xstate *state);

bool threads_have_component(enum xstate_component component);
