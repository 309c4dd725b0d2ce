/*
 * A passage is all the analysis calls of one piece, for a thread that comes to it at one place in
 * a trace, compiled into one function. Code that runs often gets them.
 */
#pragma once

#include "pintool/moment.h"

typedef void passage_code(const uint64_t *note, struct moment *moment);

struct passage {
    const struct ins *from; /* the thread's `ahead` */
    struct ins *ahead[2];   /* afterwards, by whether a last branch was taken */
    passage_code *code;     /* null if there is no call */
    struct passage *other;  /* of the same piece */
    uint32_t piece;
    uint8_t words, outcome_word, retired;
};

/* By the sandbox's numbers for pieces. */
extern struct passage *passages[MAX_PIECES];

/* `path` has an instruction for each member of the piece. */
void passages_add(size_t number, struct passage passage, struct ins *const *path);
/* It may be called while one runs. */
void passages_forget(void);
