/* Runs that are cut into many pieces: by other threads, by a fork, or by a timer. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static volatile unsigned long total;
static volatile sig_atomic_t ticks;

static void *work(void *unused)
{
    for (int i = 0; i < 3000; i++) {
        pthread_mutex_lock(&lock);
        total += (unsigned long)i;
        pthread_mutex_unlock(&lock);
    }
    return unused;
}

static void tick(int signal)
{
    ticks += signal == SIGALRM;
}

static int threads(void)
{
    pthread_t workers[3];
    for (int i = 0; i < 3; i++)
        pthread_create(&workers[i], NULL, work, NULL);
    for (int i = 0; i < 3; i++)
        pthread_join(workers[i], NULL);
    return 0;
}

static int forks(void)
{
    work(NULL);
    for (int i = 0; i < 2; i++) {
        if (fork() == 0) {
            work(NULL);
            if (i == 1)
                execl("/bin/true", "true", (char *)NULL);
            _exit(0);
        }
    }
    work(NULL);
    while (wait(NULL) > 0) {
    }
    return 0;
}

/* The signal comes in a loop, around a REP, and in a system call. */
static int timer(void)
{
    static char buffer[256];
    signal(SIGALRM, tick);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    while (ticks < 2)
        total++;
    while (ticks < 4) {
        void *target = buffer;
        size_t count = sizeof buffer;
        __asm__ volatile("rep stosb" : "+D"(target), "+c"(count) : "a"(ticks) : "memory");
    }
    while (ticks < 8)
        pause();
    return 0;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    return !strcmp(argv[1], "threads") ? threads() : !strcmp(argv[1], "fork") ? forks() : timer();
}
