/* Ways to hang; the first argument chooses one. */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static struct {
    long balance;
    pthread_mutex_t lock;
} accounts[2];
static pthread_mutex_t guard;
static pthread_cond_t ready;
static pthread_rwlock_t shared;
static pthread_barrier_t both, crowd;
static sem_t tokens;
static volatile int flag;

static void *transfer(void *from)
{
    pthread_mutex_lock(&accounts[(long)from].lock); /* line: first */
    pthread_barrier_wait(&both);
    pthread_mutex_lock(&accounts[!from].lock); /* line: second */
    return NULL;
}

static void *on_condition(void *unused)
{
    pthread_mutex_lock(&guard);
    pthread_cond_wait(&ready, &guard);
    return unused;
}

static void *on_semaphore(void *unused)
{
    sem_wait(&tokens);
    return unused;
}

static void *on_barrier(void *unused)
{
    pthread_barrier_wait(&crowd);
    return unused;
}

static void *on_rwlock(void *unused)
{
    pthread_rwlock_rdlock(&shared);
    return unused;
}

static pthread_t start(void *(*function)(void *), long argument)
{
    pthread_t thread;
    pthread_create(&thread, NULL, function, (void *)argument);
    return thread;
}

static void on_pipe(void)
{
    int ends[2];
    char byte;
    if (pipe(ends) == 0 && fork() == 0) {
        close(ends[1]);
        _exit(read(ends[0], &byte, 1) < 0);
    }
    wait(NULL);
}

static void hang(const char *mode)
{
    pthread_barrier_init(&both, NULL, 2);
    pthread_barrier_init(&crowd, NULL, 9);
    sem_init(&tokens, 0, 0);
    if (!strcmp(mode, "locks")) {
        start(transfer, 0);
        pthread_join(start(transfer, 1), NULL);
    } else if (!strcmp(mode, "objects")) {
        pthread_rwlock_wrlock(&shared);
        for (int count = 0; count < 6; count++)
            start(on_barrier, 0);
        start(on_semaphore, 0);
        start(on_rwlock, 0);
        pthread_join(start(on_condition, 0), NULL);
    } else if (!strcmp(mode, "pipe")) {
        on_pipe();
    } else {
        while (!flag) {
        }
    }
}

int main(int argc, char **argv)
{
    pid_t child = fork();
    if (child == 0) {
        setpgid(0, 0);
        hang(argc > 1 ? argv[1] : "");
        return 0;
    }
    setpgid(child, child);
    /* Each nap gives the others a turn, however busy the machine is. */
    for (int nap = 0; nap < 100; nap++)
        usleep(2000);
    if (child > 0 && kill(-child, SIGKILL) == 0)
        wait(NULL);
    return 128 + SIGKILL;
}
