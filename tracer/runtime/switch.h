/* The crossing between the runtime's C code and the program's code. See switch.S. */
#pragma once

#include "runtime/steps.h"
#include "runtime/support.h"

#pragma GCC visibility push(hidden)

/* The program's registers while C code runs. FS, GS and vector state stay in the processor. */
extern struct registers guest;

/* Where generated code parks values. One thread runs at a time, so one of each is enough. */
extern uint64_t spill_slot, second_spill_slot, target_slot, return_slot;
extern uint32_t exit_slot;
extern uint32_t source_slot; /* the site of the latest return, indirect jump or indirect call */

enum { CLOCK_SLOTS = 16 };
extern int32_t clock_slots[CLOCK_SLOTS];

/* Whoever resumes a faulting thread at `fault_entry` puts the faulting address here. */
extern uint64_t faulting_code;

enum { BRANCH_TABLE_SIZE = 1 << 16 };

/* Both are indexed by the low 16 bits of a target, and what they lead to checks the rest. */
extern uint64_t indirect_table[BRANCH_TABLE_SIZE], return_table[BRANCH_TABLE_SIZE];

/* Runs generated code with the registers of `guest`, until it jumps to `cache_leave`. */
void cache_enter(const void *code);

/* Labels, not functions. */
extern const char cache_leave[], indirect_miss[], return_miss[], return_mismatch[], fault_entry[];

/* Values of `exit_slot` that are not the address of an exit. */
enum { LEFT_BY_INDIRECT_MISS = 1, LEFT_BY_FAULT = 2 };

/* These touch the program's memory, and return false if that faults. */
bool guarded_touch(const void *byte);
bool guarded_copy(void *to, const void *from, size_t size);
bool guarded_xsave(void *area, uint32_t components);
bool guarded_xrstor(const void *area, uint32_t components);
bool guarded_fxsave(void *area);
bool guarded_fxrstor(const void *area);
bool guarded_fnstenv(void *area);
bool guarded_fnsave(void *area);

#pragma GCC visibility pop
