// Affinity, policy and priority.
#include "check.h"

#include <linux/membarrier.h>

#define SCHED_ATTR_SIZE 48

int main(void)
{
    cpu_set_t *allowed = GUARDED(cpu_set_t), one;
    CHECK(syscall(SYS_sched_getaffinity, 0, sizeof *allowed, allowed) > 0);
    int first = 0;
    while (!CPU_ISSET(first, allowed))
        first++;
    CPU_ZERO(&one);
    CPU_SET(first, &one);
    MUST(sched_setaffinity(0, sizeof one, &one));
    allowed = GUARDED(cpu_set_t);
    CHECK(sched_getaffinity(0, sizeof *allowed, allowed) == 0 && CPU_EQUAL(allowed, &one));

    MUST(sched_getscheduler(0));
    MUST(sched_getparam(0, GUARDED(struct sched_param)));
    MUST(sched_rr_get_interval(0, GUARDED(struct timespec)));
    MUST(syscall(SYS_sched_getattr, 0, guarded(SCHED_ATTR_SIZE), SCHED_ATTR_SIZE, 0));
    CHECK(sched_get_priority_max(SCHED_FIFO) == 99);
    MUST(sched_yield());
    if (SUPPORTED(syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0)))
        MUST(syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0));
    MUST(setpriority(PRIO_PROCESS, 0, 19));
    CHECK(getpriority(PRIO_PROCESS, 0) == 19);
    return ok();
}
