/* Which of the program's addresses are executable, and how far their bytes can be trusted. */
#pragma once

#include "runtime/steps.h"

enum code_kind {
    CODE_NONE,
    CODE_STABLE,      /* the text of a file; a change to it is rare, and flushes the whole cache */
    CODE_REPLACEABLE, /* changes only with its mapping, which retires the traces made from it */
    CODE_MUTABLE,     /* can change at any store, so its traces check their bytes as they run */
};

struct code_region {
    uint64_t start, end;
    enum code_kind kind;
    bool used; /* something in the cache depends on it */
};

static inline enum code_kind code_kind_of(unsigned access, bool fresh_from_object)
{
    if (!(access & ACCESS_EXECUTE))
        return CODE_NONE;
    if (access & (ACCESS_WRITE | ACCESS_SHARED | ACCESS_VOLATILE))
        return CODE_MUTABLE;
    return fresh_from_object ? CODE_STABLE : CODE_REPLACEABLE;
}

/* Also drops whatever the cache holds of the range. */
void code_map_set(uint64_t start, uint64_t end, enum code_kind kind);

/* The region that holds `pc`, now marked as used, or NULL. */
const struct code_region *code_map_use(uint64_t pc);
