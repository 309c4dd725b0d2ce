/* Each function loses a known number of bytes. */
#define _GNU_SOURCE
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void *volatile kept;
static volatile size_t too_much = SIZE_MAX / 2;

static void by_malloc(void)
{
    for (int i = 0; i < 3; i++)
        kept = malloc(1000);
}

static void by_calloc(void)
{
    kept = calloc(7, 100);
}

static void by_realloc(void)
{
    kept = realloc(NULL, 10);
    kept = realloc(kept, 500000);
    kept = realloc(kept, 600);
}

static void by_failed_realloc(void)
{
    kept = malloc(50);
    kept = realloc(kept, too_much);
}

static void by_alignment(void)
{
    void *block;
    kept = aligned_alloc(64, 128);
    kept = memalign(8, 129);
    kept = valloc(130);
    if (posix_memalign(&block, 256, 131) || !posix_memalign(&block, 3, 132))
        abort();
}

static void by_strdup(void)
{
    kept = strdup("four");
}

static void lose_nothing(void)
{
    free(NULL);
    free(kept = malloc(9000));
    kept = realloc(malloc(9001), 0);
    kept = malloc(too_much);
    free(kept = reallocarray(calloc(1, 9002), 2, 9003));
}

static void *in_thread(void *given)
{
    free(given);
    for (int i = 0; i < 50; i++)
        free(realloc(malloc(2000), 4000 + i));
    return malloc(40);
}

static void in_child(void)
{
    kept = malloc(77);
}

static void after_exec(void)
{
    kept = malloc(88);
}

int main(int argc, char **argv)
{
    if (argc > 1 && !strcmp(argv[1], "again")) {
        after_exec();
        return 0;
    }
    by_malloc();
    by_calloc();
    by_realloc();
    by_failed_realloc();
    by_alignment();
    by_strdup();
    lose_nothing();

    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, in_thread, malloc(9004));
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);

    void *inherited = malloc(9006);
    if (argc > 1 && !fork()) {
        free(inherited);
        in_child();
        _exit(0);
    }
    if (argc > 1 && !fork()) {
        kept = malloc(9005);
        execl(argv[0], argv[0], "again", NULL);
    }
    while (wait(NULL) > 0)
        continue;
    free(inherited);
    puts("done");
}
