/* One call site runs a function that jumps out, and then one that returns. Then vfork. */
#include <setjmp.h>
#include <unistd.h>

static jmp_buf out;

static int jumps_out(void)
{
    longjmp(out, 1);
}

static int returns(void)
{
    return 42;
}

int main(void)
{
    static int (*volatile const functions[])(void) = {jumps_out, returns};
    static volatile int next, sum;
    setjmp(out);
    while (next < 2)
        sum += functions[next++]();
    if (vfork() == 0)
        _exit(0);
    return sum != 42;
}
