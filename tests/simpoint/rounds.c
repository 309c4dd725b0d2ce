/* Three unlike loops, twice over. With an argument, a second thread runs one of them. */
#include <pthread.h>
#include <stdint.h>

static volatile uint64_t sink;

__attribute__((noinline)) static void *add(void *unused)
{
    for (int i = 0; i < 100000; i++)
        sink += i;
    return unused;
}

__attribute__((noinline)) static void mix(void)
{
    for (int i = 0; i < 100000; i++)
        sink = sink * 31 ^ i;
}

__attribute__((noinline)) static void divide(void)
{
    for (int i = 1; i < 100000; i++)
        sink = ~sink / i;
}

int main(int argc, char **argv)
{
    for (int round = 0; round < 2; round++) {
        pthread_t thread;
        if (argc == 1)
            add(argv);
        else if (pthread_create(&thread, NULL, add, NULL) || pthread_join(thread, NULL))
            return 1;
        mix();
        divide();
    }
    return 0;
}
