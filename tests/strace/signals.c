#include "calls.h"
#include <setjmp.h>
#include <sys/signalfd.h>
#include <sys/time.h>
#include <sys/timerfd.h>

#define BIT(signal) (1UL << ((signal) - 1))

static char buffer[1 << 16];
static sigjmp_buf recovery;

static void handle(int signal)
{
    if (signal == SIGSEGV || signal == SIGILL)
        siglongjmp(recovery, 1);
}

static void masks(void)
{
    CALL(rt_sigaction, SIGINT, ((long[]){(long)SIG_IGN, 0, 0, BIT(SIGHUP) | BIT(34)}), NULL, 8);
    CALL(rt_sigaction, SIGINT, ((long[]){0, -1, 0x10, -1}), buffer, 8);
    CALL(rt_sigaction, 32, BAD, NULL, 8);
    CALL(rt_sigaction, 65, NULL, buffer, 8);
    CALL(rt_sigprocmask, SIG_SETMASK, &(long){~(BIT(32) | BIT(33))}, NULL, 8);
    CALL(rt_sigprocmask, SIG_SETMASK, &(long){BIT(SIGUSR2) | BIT(64)}, buffer, 8);
    for (int count = 41; count < 44; count++)
        CALL(rt_sigprocmask, 9, &(long){(1L << count) - 1}, NULL, 8);
    CALL(rt_sigprocmask, SIG_BLOCK, buffer, NULL, 7);
    CALL(kill, getpid(), SIGUSR2);
    CALL(kill, getpid(), 0);
    CALL(rt_sigpending, buffer, 8);
    CALL(rt_sigtimedwait, &(long){BIT(SIGUSR2)}, buffer, TIME(0, 0), 8);
    CALL(signalfd4, -1, &(long){BIT(SIGUSR2)}, 8, SFD_CLOEXEC);
    CALL(sigaltstack, (&(stack_t){buffer, 0, sizeof buffer}), buffer);
}

static void deliveries(void)
{
    struct sigaction action = {.sa_handler = handle, .sa_flags = SA_RESTART | SA_NODEFER};
    for (const int *s = (int[]){SIGUSR1, SIGUSR2, SIGSEGV, SIGILL, SIGALRM, 0}; *s; s++)
        sigaction(*s, &action, NULL);
    CALL(tgkill, getpid(), gettid(), SIGUSR1);
    sigqueue(getpid(), SIGUSR1, (union sigval){.sival_ptr = BAD});
    if (!sigsetjmp(recovery, 0))
        *(volatile int *)CALL(sched_yield) = 1;
    if (!sigsetjmp(recovery, 0))
        __builtin_trap();
    CALL(kill, getpid(), SIGUSR2);
    CALL(rt_sigsuspend, &(long){0}, 8);

    CALL(rt_sigprocmask, SIG_SETMASK, &(long){BIT(SIGALRM)}, NULL, 8);
    CALL(setitimer, ITIMER_REAL, ((long[]){0, 0, 0, 1000}), buffer);
    CALL(rt_sigsuspend, &(long){0}, 8);
    int timer;
    struct sigevent event = {.sigev_signo = SIGALRM, .sigev_value.sival_int = 5};
    CALL(timer_create, CLOCK_MONOTONIC, &event, &timer);
    CALL(timer_settime, timer, TIMER_ABSTIME, ((long[]){0, 0, 0, 1}));
    CALL(rt_sigsuspend, &(long){0}, 8);
}

static void clocks(void)
{
    CALL(nanosleep, TIME(0, 1000), buffer);
    CALL(nanosleep, TIME(-1, -1));
    CALL(clock_nanosleep, CLOCK_REALTIME, 0, TIME(0, 1000), buffer);
    CALL(clock_nanosleep, CLOCK_MONOTONIC, TIMER_ABSTIME, TIME(0, 1));
    CALL(clock_getres, CLOCK_MONOTONIC, buffer);
    CALL(clock_gettime, 99, buffer);
    CALL(clock_gettime, -6, NULL);
    int timer = (int)CALL(timerfd_create, CLOCK_BOOTTIME, TFD_NONBLOCK | TFD_CLOEXEC);
    CALL(timerfd_settime, timer, TFD_TIMER_ABSTIME, ((long[]){1, 2, 0, 0}), buffer);
    CALL(alarm, 0);
}

int main(void)
{
    start();
    masks();
    deliveries();
    clocks();
    raise(SIGTERM);
}
