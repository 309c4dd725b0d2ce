// Children die of each kind of signal, spinning or asleep.
#include "tasks.h"

static void crash_while_blocked(void)
{
    on_signal(SIGSEGV, count_signal, 0);
    mask(SIG_BLOCK, SIGSEGV);
    *(volatile char *)free_addresses(PAGE) = 1;
}

int main(void)
{
    int signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTRAP, SIGSEGV, SIGTERM, SIGSYS, SIGRTMAX};
    for (size_t i = 0; i < COUNT(signals); i++) {
        pid_t child = start_child(i % 2 ? sleep_forever : spin_forever);
        nap();
        MUST(kill(child, signals[i]));
        CHECK(status_of(child) == 128 + signals[i]);
    }
    CHECK(status_of(start_child(abort)) == 128 + SIGABRT);
    CHECK(status_of(start_child(crash_while_blocked)) == 128 + SIGSEGV);
    return ok();
}
