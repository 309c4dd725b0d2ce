/* The virtual processor: which of the host's features the program is shown. */
#pragma once

#include "recorder/base.h"
#include "runtime/context.h"

/*
 * Fills in the CPUID masks and XCR0 for "x86-64-v2", "x86-64-v3" or "native", and appends to
 * `names` each feature that a replay will need, ended by a zero byte.
 */
void cpu_configure(const char *model, struct settings *settings, byte_vector *names);
