/* Follows a thread through Pin's traces as its notes say, and makes the calls on the way. */
#pragma once

#include "pintool/moment.h"

/* A position at which a block must end, such as the end of a warm-up. */
extern uint64_t walk_boundary;

void walk_stream(const uint64_t *words, size_t count);
/* The thread is about to run at `pc`. Returns the instruction there, or null. */
const struct ins *walk_look_ahead(uint64_t pc);
/* The sandbox's numbers for pieces start again. */
void walk_renumber(void);
