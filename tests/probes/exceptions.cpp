/* Exceptions that pass through frames with and without destructors. */
extern "C" {
#include "calls.h"

FUNCTION void clean_up()
{
    mark();
    THEN_RETURN();
}
}

struct Guard {
    __attribute__((always_inline)) ~Guard()
    {
        clean_up();
    }
};

extern "C" {
FUNCTION void thrower()
{
    mark();
    throw 1;
}

FUNCTION void plain()
{
    thrower();
    THEN_RETURN();
}

FUNCTION void guarded()
{
    Guard guard;
    plain();
}

FUNCTION void guarded_too()
{
    Guard guard;
    guarded();
}

FUNCTION void rethrower()
{
    try {
        plain();
    } catch (...) {
        mark();
        throw;
    }
}

FUNCTION void recursive(int levels)
{
    Guard guard;
    levels ? recursive(levels - 1) : thrower();
}

#define CATCHER(name, call)                                                                        \
    FUNCTION void name()                                                                           \
    {                                                                                              \
        try {                                                                                      \
            call;                                                                                  \
        } catch (int) {                                                                            \
            mark();                                                                                \
        }                                                                                          \
        mark();                                                                                    \
        THEN_RETURN();                                                                             \
    }

CATCHER(destructors, guarded_too())
CATCHER(rethrow, rethrower())
CATCHER(throw_in_recursion, recursive(1))
}

int main()
{
    destructors(), rethrow(), throw_in_recursion();
}
