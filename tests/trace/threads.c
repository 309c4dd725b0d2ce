/* Two threads that wait for each other in the middle of a call. */
#include <pthread.h>
#include <unistd.h>

static int there[2], back[2];
static volatile int sum;
static char question[1 << 17] = "ping"; /* more than the pipe holds */

__attribute__((noipa)) void count_to(int limit)
{
    for (int i = 0; i < limit; i++)
        sum++;
}

__attribute__((noipa)) long ask(void)
{
    char answer[4];
    long sent = write(there[1], question, sizeof question);
    return sent - read(back[0], answer, 4);
}

static void *answer(void *unused)
{
    static char heard[sizeof question];
    for (long left = sizeof heard; left > 0;)
        left -= read(there[0], heard, left);
    count_to(100000);
    if (write(back[1], "pong", 4) != 4)
        _exit(1);
    return unused;
}

int main(void)
{
    pthread_t thread;
    if (pipe(there) || pipe(back) || pthread_create(&thread, NULL, answer, NULL) || ask() <= 0)
        return 1;
    return pthread_join(thread, NULL);
}
