// One thread is looping in the code that another patches.
#include "jit.h"
#include "tasks.h"

static char *code;
static atomic_bool started;

static void *run_loop(UNUSED void *argument)
{
    started = true;
    say("%u", call(code));
    return NULL;
}

int main(void)
{
    static const char loop[] = "\x31\xc0" // xor eax, eax
                               "\xff\xc0" // again: inc eax
                               "\xeb\xfc" // jmp again
                               "\xc3";    // ret
    code = memcpy(map_code(PAGE), loop, sizeof loop);
    pthread_t runner = start_thread(run_loop, NULL);
    while (!started)
        sched_yield();
    nap();
    ((volatile char *)code)[5] = 0;
    join(runner);
    return ok();
}
