// A thread ends the process while others spin, sleep and start more threads.
// status: 7
#include "tasks.h"

static void *spin(UNUSED void *argument)
{
    spin_forever();
}

static void *nothing(UNUSED void *argument)
{
    return NULL;
}

static void *multiply(UNUSED void *argument)
{
    for (;;)
        run_threads(1, nothing);
    return NULL;
}

static void *quit(UNUSED void *argument)
{
    nap();
    ok();
    _exit(7);
}

int main(void)
{
    start_thread(spin, NULL);
    start_thread(multiply, NULL);
    start_thread(quit, NULL);
    sleep_forever();
}
