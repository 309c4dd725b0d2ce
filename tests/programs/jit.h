// The smallest generated function: mov eax, value; ret.
#pragma once

#include "check.h"

#define FUNCTION_SIZE 6

static inline char *map_code(size_t size)
{
    char *code = map_alone(size);
    MUST(mprotect(code, size, READ_WRITE | PROT_EXEC));
    return code;
}

static inline void emit_function(char *code, int value)
{
    code[0] = '\xb8';
    memcpy(code + 1, &value, sizeof value);
    code[5] = '\xc3';
}

static inline int call(const void *code)
{
    // The compiler cannot see that the call reads what was just stored.
    __asm__ volatile("" : : "r"(code) : "memory");
    return ((int (*)(void))code)();
}
