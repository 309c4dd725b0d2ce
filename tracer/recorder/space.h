/*
 * The recorder's picture of an address space. Each change is logged as it is made, so this is also
 * what a replay's address space looks like.
 */
#pragma once

#include "recorder/base.h"
#include "recorder/object.h"
#include "runtime/context.h"

enum mapping_flag {
    MAPPING_DONT_FORK = 1,
    MAPPING_WIPE_ON_FORK = 2,
    /* The kernel grows it on demand. Here it has, from the start, the size that it can reach. */
    MAPPING_STACK = 4,
};

enum { ACCESS_PROTECTION = ACCESS_READ | ACCESS_WRITE | ACCESS_EXECUTE };

struct mapping {
    uint64_t start, end;
    struct object *object; /* NULL for private anonymous memory */
    uint64_t offset;
    unsigned access; /* enum access, without ACCESS_VOLATILE */
    unsigned flags;  /* enum mapping_flag */
};

struct space {
    size_t users; /* processes */
    VECTOR(struct mapping) mappings;
    uint64_t runtime_base, program_break, stack_top;
    struct range own_code;                   /* of the executable */
    VECTOR(struct code_change) code_changes; /* that the runtime has not yet seen */
    VECTOR(struct range) idle_scratch;
};

struct process;

struct space *space_create(void);
struct space *space_copy(const struct space *original);
void space_release(struct space *space);

const struct mapping *space_find(const struct space *space, uint64_t address);
/* The first mapping that overlaps the range, cut to fit it; false if there is none. */
bool space_first_in(const struct space *space, uint64_t start, uint64_t end, struct mapping *out);
/* How many bytes at the start of the range the program can write. */
uint64_t space_writable_size(const struct space *space, uint64_t start, uint64_t size);

/* Visits the parts of mappings in a range. The body may change the space. */
#define space_each(piece, space, from, to)                                                         \
    for (struct mapping piece = {.end = (from)}; space_first_in(space, (piece).end, to, &(piece));)

void space_map(struct process *process, struct mapping mapping);
void space_unmap(struct process *process, uint64_t start, uint64_t end);
void space_protect(struct process *process, uint64_t start, uint64_t end, unsigned protection);
void space_discard(struct process *process, uint64_t start, uint64_t end);
void space_move(struct process *process, uint64_t start, uint64_t end, uint64_t new_start);
void space_set_flag(struct space *space, uint64_t start, uint64_t end, enum mapping_flag flag,
                    bool on);

/* Applies MAPPING_DONT_FORK and MAPPING_WIPE_ON_FORK to a new copy. */
void space_finish_fork(struct process *child);
/* Extends the stack that ends at or above `inside`, as far as there is room, down to `start`. */
void space_extend_stack(struct process *process, uint64_t inside, uint64_t start);

/* From now on, code that is mapped from the object can change under the program. */
void spaces_distrust_code_of(struct object *object);
