/* Analysis calls: inserting them (insert.c), and making them (calls.c). */
#pragma once

#include "pintool/arguments.h"

enum { NO_RESULT = UINT8_MAX };

/* With `enum pinball_manner`: the entry of a block that has had its calls already. */
enum { MANNER_SPENT = 0x80 };

struct call {
    struct call *next;
    struct ins *ins;
    pinball_word function; /* or a buffer */
    int32_t order;
    uint8_t point;  /* enum IPOINT */
    uint8_t manner; /* enum pinball_manner */
    uint8_t result; /* the tool register that gets it */
    uint8_t result_size;
    uint8_t count;
    bool needs_state;
    bool has_then;
    struct argument arguments[];
};

/* Calls can be inserted between one of the first two and the third. */
void calls_begin_image(void);
/* Inserts those that were asked for when its image was loaded. */
void calls_begin_trace(struct trace *trace);
void calls_end_instrumenting(void);
void calls_forget_standing(uint64_t start, uint64_t end);
void calls_free(struct call *first);

/* From now on, each call of the same routine gets a note of the state. */
void calls_need_state(const struct call *example);

/* Makes it at the present instruction, unless it has a condition that fails. */
void calls_make(const struct call *call);
/* Its thread is about to run the next instruction. */
void calls_make_after_syscall(const struct ins *syscall);
