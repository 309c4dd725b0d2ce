// Every clock, through the vDSO and through the kernel.
#include "check.h"

#include <sys/times.h>
#include <sys/timex.h>

static long nanoseconds(const struct timespec *time)
{
    return time->tv_sec * 1000000000 + time->tv_nsec;
}

int main(void)
{
    for (clockid_t clock = CLOCK_REALTIME; clock <= CLOCK_BOOTTIME; clock++) {
        MUST(clock_gettime(clock, GUARDED(struct timespec)));
        MUST(syscall(SYS_clock_gettime, clock, GUARDED(struct timespec)));
        MUST(clock_getres(clock, GUARDED(struct timespec)));
    }
    FAILS(clock_gettime(99, GUARDED(struct timespec)), EINVAL);
    MUST(gettimeofday(GUARDED(struct timeval), GUARDED(struct timezone)));
    time_t *now = GUARDED(time_t), result = time(now);
    CHECK(result == *now);
    MUST(getcpu(GUARDED(unsigned), GUARDED(unsigned)));
    MUST(times(GUARDED(struct tms)));
    struct timex *state = guarded_copy(&(struct timex){.modes = 0}, sizeof *state);
    if (SUPPORTED(adjtimex(state)))
        CHECK(state->time.tv_sec >= *now);

    struct timespec before, after;
    MUST(clock_gettime(CLOCK_MONOTONIC, &before));
    for (int i = 0; i < 1000; i++, before = after) {
        MUST(clock_gettime(CLOCK_MONOTONIC, &after));
        CHECK(nanoseconds(&after) >= nanoseconds(&before));
    }
    say("%ld", nanoseconds(&after));

    // A sleep that ends on time leaves the remainder alone.
    void *left = GUARDED(struct timespec);
    CHECK(nanosleep(MILLISECONDS(1), left) == 0 && is_filled(left, sizeof before, POISON));
    return ok();
}
