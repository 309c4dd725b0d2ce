/* Makes traces and joins them. The caller makes sure of `store_has_room`. */
#pragma once

#include "runtime/store.h"

/* Whether `pause` leaves the cache. To be set before anything is translated. */
extern bool translate_exits_at_pause __attribute__((visibility("hidden")));

/* The live ENTRY_DIRECT, ENTRY_STEP or ENTRY_INPUT trace at `pc`, or NULL if nothing can run there.
 */
const struct trace *translate(uint64_t pc, enum entry entry, int wanted_potential);

/* These keep the cache from being left the same way again. */
void translate_link(const struct exit *exit);
void translate_link_call(const struct exit *exit);
void translate_link_indirect(uint64_t pc);
