/* Vectors for the meter's hot loops. */
#pragma once

#include "models/base.h"

enum { LANES = 4 };

#define VECTOR_OF(type, count)                                                                     \
    type __attribute__((vector_size((count) * sizeof(type)), aligned(sizeof(type)), may_alias))

typedef VECTOR_OF(uint64_t, LANES) address_lanes;

/* Those loops are compiled twice, since they need half the instructions with these. */
#define WITH_AVX2 static __attribute__((target("avx2,bmi2")))

static inline bool has_avx2(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
}
