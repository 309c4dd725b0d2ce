// A fault in one thread takes the others with it.
// status: 132
#include "tasks.h"

static void *crash(UNUSED void *argument)
{
    ok();
    __builtin_trap();
    return NULL;
}

int main(void)
{
    start_thread(crash, NULL);
    spin_forever();
}
