/* The program's threads, as the tool knows them. */
#pragma once

#include "pintool/context.h"
#include "pintool/traces.h"

enum { TOOL_REGISTERS = 32, MAX_BUFFERS = 16 };

struct thread {
    uint64_t tid, creator;
    uint64_t number;    /* its THREADID, once it has started */
    uint64_t remaining; /* the instructions of its present stretch */
    bool has_started;

    struct ins *ahead;   /* what comes next in its trace, or null between traces */
    struct ins *syscall; /* that it has made, if it has run nothing since */

    struct {
        bool is_due;
        pinball_word reason, signal;
        struct context from;
    } change;
    bool is_forking;

    uint64_t tool_registers[TOOL_REGISTERS];
    struct buffer {
        uint8_t *start, *next;
    } buffers[MAX_BUFFERS];
};

extern uint64_t process_id;

void threads_add(uint64_t tid, uint64_t creator);
/* Makes it the one that is analysed. False if it is unknown. */
bool threads_select(uint64_t tid);
/* Tells the tool what has become of the present thread, which is about to run at `pc`. */
void threads_resume(uint64_t pc);
void threads_interrupt(uint64_t signal, bool is_fatal);
void threads_enter_syscall(void);
void threads_leave_syscall(uint64_t number);
void threads_end(uint64_t code);
void threads_end_all(uint64_t code);
void threads_leave_traces(void);
bool threads_are_in(const struct trace *trace);
