/* The guide's side of runtime/guide.h. */
#pragma once

#include "pintool/traces.h"
#include "runtime/guide.h"

/* For a new sandbox. */
void marks_attach(struct guide *shared);

/* Asks for the state at a point of an instruction that has not run with its new call yet. */
void marks_want_state(const struct ins *ins, enum IPOINT point);
/* Likewise, for one that the sandbox has translated without it. */
void marks_mend(const struct ins *ins, enum IPOINT point);

/* Has the addresses of all accesses noted, which is costly. */
void marks_want_addresses(void);

/* Lets the sandbox go on at `pc`, up to the end of the trace that `next` is in, if there is one. */
void marks_admit(uint64_t pc, const struct ins *next);
