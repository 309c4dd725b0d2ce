/*
 * A passage is all the analysis calls of one piece, for a thread that comes to it at one place in
 * a trace, as machine code. Code that runs often gets them. Each jumps straight to the next, from
 * a branch of its own, so the processor predicts them about as well as it did the program.
 */
#pragma once

#include "pintool/moment.h"

/*
 * For the present piece, which has this number in the sandbox. `from` was the thread's `ahead`, and
 * `path` has an instruction for each member.
 */
void passages_add(size_t number, const struct ins *from, struct ins *const *path);
/* It may be called while one runs. */
void passages_forget(void);

/* Runs those of the notes before `limit`, as far as there are any, and returns the next note. */
const uint64_t *passages_run(const uint64_t *note, const uint64_t *limit);
