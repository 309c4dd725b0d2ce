/*
 * The call stack of one thread, kept from its branches.
 *
 * A frame is known by its *slot*, the place of its return address. A frame whose slot the stack
 * pointer has passed is gone, which is how longjmp and exceptions are seen. That holds only within
 * one stack, so a move to another stack at higher addresses puts a barrier between the two.
 */
#pragma once

#include "models/costs/tree.h"
#include "models/stream.h"

/* replay.CallKind */
enum call_kind { CALL_PLAIN, CALL_TAIL, CALL_SIGNAL, CALL_UNWIND, CALL_CUT };

struct call_row {
    int64_t position;
    uint64_t pc, function;
    uint32_t depth;
    uint8_t is_return, kind;
};

/* The arguments of a row that enters by a branch, or the result of one that returns; else 0. */
struct call_values {
    uint64_t arguments[6], result;
};

/* Where functions start. The arrays are the caller's, and must last as long as this does. */
struct functions;
EXPORT struct functions *functions_create(const uint64_t *sorted_starts, const uint8_t *is_stub,
                                          size_t count);
EXPORT void functions_destroy(struct functions *functions);

bool functions_have_start(struct functions *functions, uint64_t address);

struct call_stack;
/* With a tree, which must last as long as it does, it adds to that and has no rows. */
EXPORT struct call_stack *calls_create(bool with_values, struct tree *tree);
EXPORT void calls_destroy(struct call_stack *stack);

/* Each of these adds rows. */
EXPORT void calls_follow(struct call_stack *stack, const struct code *code,
                         const struct reading *reading, struct functions *functions);
/* Instead of `stream_read` and the last, for a stack with a tree. It is much quicker; see habits.c.
 */
EXPORT enum outcome calls_read(struct call_stack *stack, struct functions *functions,
                               struct code *code, struct reading *reading);
void calls_follow_run(struct call_stack *stack, const struct code *code, const struct run *run,
                      const uint64_t *words, struct functions *functions);
/* Enters a function without a branch: CALL_CUT, outermost first, or CALL_SIGNAL. */
EXPORT void calls_enter(struct call_stack *stack, struct functions *functions, int64_t position,
                        uint64_t pc, uint64_t function, uint64_t slot, enum call_kind kind);
EXPORT void calls_cut(struct call_stack *stack, int64_t position);

/* The rows stay where they are until more are added, and are then forgotten. */
EXPORT size_t calls_take(struct call_stack *stack, const struct call_row **rows,
                         const struct call_values **values);
