// Timers that are set and read but raise no signal.
#include "check.h"

#include <sys/timerfd.h>

int main(void)
{
    struct itimerspec hour = {.it_value.tv_sec = 3600}, soon = {.it_value.tv_nsec = 1000000};
    int *timer = GUARDED(int);
    MUST(syscall(SYS_timer_create, CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = SIGEV_NONE},
                 timer));
    MUST(syscall(SYS_timer_settime, *timer, 0, &hour, GUARDED(struct itimerspec)));
    struct itimerspec *left = GUARDED(struct itimerspec);
    CHECK(syscall(SYS_timer_gettime, *timer, left) == 0 && left->it_value.tv_sec > 0);
    MUST(syscall(SYS_timer_delete, *timer));

    int fd = MUST(timerfd_create(CLOCK_MONOTONIC, 0));
    MUST(timerfd_settime(fd, 0, &hour, NULL));
    MUST(timerfd_gettime(fd, GUARDED(struct itimerspec)));
    MUST(timerfd_settime(fd, 0, &soon, GUARDED(struct itimerspec)));
    uint64_t *expirations = GUARDED(uint64_t);
    CHECK(read(fd, expirations, 8) == 8 && *expirations == 1);

    CHECK(alarm(3600) == 0);
    MUST(getitimer(ITIMER_REAL, GUARDED(struct itimerval)));
    struct itimerval *old = GUARDED(struct itimerval);
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){0}, old) == 0 && old->it_value.tv_sec > 0);
    return ok();
}
