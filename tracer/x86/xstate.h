/* The standard layout of the x87, SSE and AVX state, as xsave and the kernel write it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum xstate_component {
    XSTATE_X87,
    XSTATE_SSE,
    XSTATE_AVX,
    XSTATE_OPMASK = 5,
    XSTATE_ZMM_UPPER,
    XSTATE_ZMM_HIGH,
    XSTATE_COMPONENTS, /* later ones (protection keys, AMX, APX) are never offered */
};

enum {
    XSTATE_LEGACY_MASK = 1 << XSTATE_X87 | 1 << XSTATE_SSE,
    XSTATE_AVX_MASK = XSTATE_LEGACY_MASK | 1 << XSTATE_AVX,
    XSTATE_ALL_MASK = XSTATE_AVX_MASK | 7 << XSTATE_OPMASK,
    XSTATE_LEGACY_SIZE = 416,
    XSTATE_MAX_SIZE = 2688,
    X87_INITIAL_CONTROL = 0x37f,
    MXCSR_INITIAL = 0x1f80,
    MXCSR_PORTABLE_MASK = 0xffff,
    CPUID_XSTATE_LEAF = 0xd,
};

struct xstate {
    uint16_t control, status, tags, last_opcode;
    uint64_t last_instruction, last_operand;
    uint32_t mxcsr, mxcsr_mask;
    uint8_t x87[128], xmm[256], unused[96];
    uint64_t present; /* a component whose bit is clear is in its initial state */
    uint8_t reserved[56];
    uint8_t extended[XSTATE_MAX_SIZE - 576];
} __attribute__((aligned(64)));

_Static_assert(offsetof(struct xstate, unused) == XSTATE_LEGACY_SIZE, "legacy area");
_Static_assert(offsetof(struct xstate, present) == 512, "header");

/* Where a component beyond the legacy area lies; vendors differ. */
struct xstate_extent {
    uint32_t offset, size;
};

/* The components that this processor and kernel have; 0 if there is no xsave. */
uint64_t xstate_host_mask(void);
struct xstate_extent xstate_extent(enum xstate_component component);

/* Removes the traces of the host and of the code cache from what fxsave wrote. */
void xstate_make_legacy_portable(struct xstate *state);

/*
 * The same for what xsave wrote of `components`. The processor may call an unused component
 * present or not, as it likes; afterwards it is present just if it differs from its initial state.
 */
void xstate_make_portable(struct xstate *state, uint64_t components);
