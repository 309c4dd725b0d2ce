/* What the parts of the driver share. */
#pragma once

#include <stdint.h>

#include "elfie/script.h"

/* Exported, so that `pinball elfie` finds them even in a stripped driver. */
#pragma GCC visibility push(protected)

extern struct plan elfie_plan;
/* That of the last site which was reached as recorded. */
extern uint64_t elfie_position;

/* entry.S */
long elfie_syscall(long number, uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e);
long elfie_clone(uint64_t flags, void *stack, struct thread *thread);
void elfie_sigreturn(void);
uint32_t elfie_run_errand(uint64_t *registers); /* returns the site that it reached */
extern uint64_t *elfie_registers;

/* Called by entry.S. They return when the program is to run. */
void elfie_begin(const uint64_t *kernel_stack);
void elfie_begin_thread(struct thread *thread);
void elfie_arrive(uint64_t site);

/* driver.c */
void elfie_follow_script(void);

/* faults.c */
_Noreturn void elfie_fail(const char *what, uint64_t number, const char *advice);
_Noreturn void elfie_stray(const char *how);
void elfie_catch_faults(void);
void elfie_use_fault_stack(void);

/* marks.S */
void elfie_start(void);
void elfie_warmup_end(uint64_t marks);
void elfie_end(uint64_t marks);

#pragma GCC visibility pop
