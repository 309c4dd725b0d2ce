/* Clocks, sleeping and timers. */
#include <sys/time.h>
#include <sys/timex.h>
#include <time.h>

#include "recorder/syscalls/table.h"

const struct syscall time_syscalls[] = {
    CALL(time, .buffered = GATE_OPEN, .writes = {FIXED(0, time_t)}),
    CALL(gettimeofday, .buffered = GATE_OPEN,
         .writes = {FIXED(0, struct timeval), FIXED(1, struct timezone)}),
    CALL(clock_gettime, .buffered = GATE_OPEN, .writes = {FIXED(1, struct timespec)}),
    CALL(clock_getres, .buffered = GATE_OPEN, .writes = {FIXED(1, struct timespec)}),
    PLAIN(settimeofday),
    PLAIN(clock_settime),
    CALL(adjtimex, .writes = {FIXED(0, struct timex)}),
    CALL(clock_adjtime, .writes = {FIXED(1, struct timex)}),
    CALL(nanosleep, .blocking = MAY_BLOCK, .writes = {FIXED(1, struct timespec)}),
    CALL(clock_nanosleep, .blocking = MAY_BLOCK, .writes = {FIXED(3, struct timespec)}),
    PLAIN(alarm),
    CALL(getitimer, .writes = {FIXED(1, struct itimerval)}),
    CALL(setitimer, .writes = {FIXED(2, struct itimerval)}),
    CALL(timer_create, .writes = {FIXED(2, int)}),
    CALL(timer_settime, .writes = {FIXED(3, struct itimerspec)}),
    CALL(timer_gettime, .writes = {FIXED(1, struct itimerspec)}),
    PLAIN(timer_getoverrun),
    PLAIN(timer_delete),
    PLAIN(timerfd_create),
    CALL(timerfd_settime, .writes = {FIXED(3, struct itimerspec)}),
    CALL(timerfd_gettime, .writes = {FIXED(1, struct itimerspec)}),
    END_OF_ROWS,
};
