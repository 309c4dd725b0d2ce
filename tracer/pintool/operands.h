/* Memory operands as Pin counts them: one that is read and written is one, and so is each element
 * of a gather. */
#pragma once

#include "pintool/traces.h"

struct operand {
    struct access_form form;
    uint32_t size;
    uint8_t element; /* of a gather or scatter */
    bool is_read, is_written;
};

enum { MAX_OPERANDS = 64 };

/* Returns how many it has written to `out`. */
size_t operands_of(struct ins *ins, struct operand *out);
/* The `nth` that is read, or written. False if there is none. */
bool operands_find(struct ins *ins, bool is_write, size_t nth, struct operand *out);
/* Refuses a wrong number in the name of `caller`. */
struct operand operands_at(struct ins *ins, size_t number, const char *caller);

/* Whether a run notes all that the address depends on. */
bool operands_are_noted(const struct access_form *form, const struct member *member);

/* The rest are of the instruction that is being analysed. */

uint64_t operand_address(const struct operand *operand);
bool operand_is_active(const struct operand *operand);
const struct pinball_accesses *operands_list_accesses(void);
/* Whether it accesses all of the range. */
bool operands_hold(uint64_t address, size_t size);
