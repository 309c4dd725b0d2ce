/* Instructions whose result would otherwise depend on the host, or on where the cache lies. */
#pragma once

#include "runtime/plan.h"

/* The value of XCR0 that the program sees. */
extern uint32_t virtual_xcr0 __attribute__((visibility("hidden")));

/* Retires `item` and returns STOP_COUNT, or returns why the thread must stop before it. */
enum stop emulate(const struct fetched *item);
