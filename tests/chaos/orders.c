/* Prints the order in which three threads took a lock. A fourth polls and spins until they are
 * done. */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char order[16];
static volatile int taken;

static void *take_turns(void *letter)
{
    for (int i = 0; i < 3; i++) {
        pthread_mutex_lock(&lock);
        order[taken++] = (char)(long)letter;
        pthread_mutex_unlock(&lock);
    }
    return NULL;
}

int main(void)
{
    pthread_t thread;
    for (long letter = 'a'; letter <= 'c'; letter++)
        pthread_create(&thread, NULL, take_turns, (void *)letter);
    while (taken < 1)
        kill(getpid(), 0);
    while (taken < 3)
        sched_yield();
    while (taken < 9)
        continue;
    puts(order);
}
