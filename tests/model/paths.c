/* Call paths that would fill any memory: each argument names a scene. */
#include <string.h>

#define FUNCTION __attribute__((noinline, noipa))
#define THEN_RETURN() __asm__ volatile("")

static volatile int sink;

#define FORK(name, one, other)                                                                     \
    FUNCTION void name(int levels)                                                                 \
    {                                                                                              \
        if (levels)                                                                                \
            one(levels - 1), other(levels - 1);                                                    \
        THEN_RETURN();                                                                             \
    }

void middle(int levels);
void right(int levels);
FORK(left, middle, right)
FORK(middle, left, right)
FORK(right, left, middle)

FUNCTION void pong(int levels);

FUNCTION void ping(int levels)
{
    if (levels)
        pong(levels - 1);
    THEN_RETURN();
}

FUNCTION void pong(int levels)
{
    ping(levels);
    THEN_RETURN();
}

FUNCTION int is_odd(int number);

FUNCTION int is_even(int number)
{
    return number ? is_odd(number - 1) : 1;
}

FUNCTION int is_odd(int number)
{
    return number ? is_even(number - 1) : 0;
}

FUNCTION void late(void)
{
    for (int i = 0; i < 100000; i++)
        sink++;
}

int main(int count, char **words)
{
    if (count > 1 && !strcmp(words[1], "wide"))
        left(12);
    else if (count > 1 && !strcmp(words[1], "deep"))
        ping(5000);
    else
        sink = is_even(100000);
    late();
    return 0;
}
