/* Works out any access, however odd, from the values that were noted for it. */
#pragma once

#include "models/code.h"

struct extent {
    uint64_t address;
    uint32_t size;
};

enum { MAX_EXTENTS = 64 };

/* A bit for each value that `shapes_evaluate` reads. */
uint32_t shapes_needed_values(const struct access_form *form);

/* Returns how many extents it has written. */
size_t shapes_evaluate(const struct code *code, const struct member *member,
                       const struct access_form *form, const uint64_t *note, struct extent *out);
