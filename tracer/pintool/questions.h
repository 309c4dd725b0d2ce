#pragma once

#include "pintool/traces.h"

/* Its accesses: the loads, and then the stores. */
const struct access_form *questions_forms(struct ins *ins, size_t *count);
