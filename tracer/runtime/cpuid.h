#pragma once

#include "runtime/context.h"

/* Turns the host's answer to `cpuid`, which is in `guest`, into that of the virtual processor. */
void cpuid_apply_masks(uint32_t leaf, uint32_t subleaf, const struct settings *settings);
