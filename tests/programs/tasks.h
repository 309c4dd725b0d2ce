// Threads, processes and signals for the test programs.
#pragma once

#include "check.h"

#include <linux/futex.h>

// Lets another task reach its blocking call. No check may depend on it having done so.
static inline void nap(void)
{
    nanosleep(MILLISECONDS(3), NULL);
}

static inline pthread_t start_thread(void *(*function)(void *), void *argument)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, function, argument) == 0);
    return thread;
}

static inline void *join(pthread_t thread)
{
    void *result;
    CHECK(pthread_join(thread, &result) == 0);
    return result;
}

// Runs `count` threads to their end. Each gets its index as the argument.
static inline void run_threads(long count, void *(*function)(void *))
{
    pthread_t threads[count];
    for (long i = 0; i < count; i++)
        threads[i] = start_thread(function, (void *)i);
    for (long i = 0; i < count; i++)
        join(threads[i]);
}

static inline pid_t start_child(void (*function)(void))
{
    pid_t child = MUST(fork());
    if (child == 0) {
        function();
        _exit(0);
    }
    return child;
}

// Reaps a child and gives its status as a shell would.
static inline int status_of(pid_t child)
{
    int status;
    CHECK(TEMP_FAILURE_RETRY(waitpid(child, &status, __WALL)) == child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static inline _Noreturn void sleep_forever(void)
{
    for (;;)
        pause();
}

static inline _Noreturn void spin_forever(void)
{
    for (;;)
        __asm__ volatile("");
}

static inline _Noreturn void exec_self(const char *argument)
{
    execl("/proc/thread-self/exe", "self", argument, NULL);
    fail(__FILE__, __LINE__, "execl");
}

static inline long futex(void *word, int operation, int value, const void *timeout, void *other,
                         int third)
{
    return syscall(SYS_futex, word, operation, value, timeout, other, third);
}

static inline void on_signal(int signo, void (*handler)(int, siginfo_t *, void *), int flags)
{
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags};
    MUST(sigaction(signo, &action, NULL));
}

static atomic_int signals_seen;

static inline void count_signal(UNUSED int signo, UNUSED siginfo_t *info, UNUSED void *context)
{
    signals_seen++;
}

static inline sigset_t only(int signo)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signo);
    return set;
}

static inline void mask(int how, int signo)
{
    sigset_t set = only(signo);
    MUST(sigprocmask(how, &set, NULL));
}

static inline bool is_blocked(int signo)
{
    sigset_t set;
    MUST(sigprocmask(SIG_BLOCK, NULL, &set));
    return sigismember(&set, signo);
}

// Repeated, since a single signal might come before the call that it is meant to interrupt.
static inline void alarm_every(long milliseconds)
{
    struct timeval period = {.tv_usec = milliseconds * 1000};
    MUST(setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL));
}

static inline stack_t use_alternate_stack(int flags)
{
    stack_t stack = {.ss_sp = map_alone(16 * PAGE), .ss_size = 16 * PAGE, .ss_flags = flags};
    MUST(sigaltstack(&stack, NULL));
    return stack;
}

static inline greg_t *registers(void *context)
{
    return ((ucontext_t *)context)->uc_mcontext.gregs;
}
