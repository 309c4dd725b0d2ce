/* Ways to crash; the first argument chooses one. The tests find lines by their comments. */
#include <assert.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noipa))

struct node {
    struct node *next;
    long key;
    int *value;
};

int target = 1, divisor = 5;
char *name = "name";
int *settings;
struct node table[3] = {[1].value = &target}, copy;
void (*callback)(void);
volatile long work;

APART void idle(long rounds)
{
    for (long round = 0; round < rounds; round++)
        work = round;
}

APART void scribble(void *base, int slot, long value)
{
    ((long *)base)[slot] = value; /* line: scribble */
}

APART int use(int *values, int index)
{
    idle(10);
    return values[index]; /* line: use */
}

APART int pass_on(int *values)
{
    idle(10);
    return use(values, 2) + 1;
}

APART int overwritten(void)
{
    scribble(table, 5, 0);
    idle(100000);
    return pass_on(table[1].value);
}

APART int held(void)
{
    scribble(table, 5, 0);
    int *values = table[1].value;
    for (int round = 0; round < 100000; round++)
        work += pass_on((int *)table);
    return use(values, 0);
}

APART int copied(void)
{
    void *(*volatile move)(void *, const void *, size_t) = memcpy;
    scribble(table, 5, 0x4141414141414141);
    move(&copy, &table[1], sizeof copy);
    return use(copy.value, 0);
}

APART int in_libc(void)
{
    scribble(&name, 0, 0);
    return (int)strlen(name) + 1;
}

APART int by_kernel(void)
{
    if (read(0, &table[1], sizeof copy) != sizeof copy) /* line: read */
        return 1;
    return use(table[1].value, 0);
}

APART int *lookup(void)
{
    return NULL; /* line: lookup */
}

APART int returned(void)
{
    int *found = lookup();
    return use(found, 0);
}

APART void release(void *block)
{
    free(block); /* line: release */
    work++;
}

APART int reused(void)
{
    table[0].next = malloc(sizeof copy);
    table[0].next->value = &target;
    release(table[0].next);
    scribble(malloc(sizeof copy), 2, 7);
    return use(table[0].next->value, 0);
}

APART int recycled(void)
{
    release(malloc(sizeof copy));
    table[0].next = malloc(sizeof copy);
    table[0].next->value = NULL;
    return use(table[0].next->value, 0);
}

APART int by_index(void)
{
    int index = 0;
    return read(0, &index, sizeof index) < 0 || use(&target, index) != 1;
}

APART void soil(void)
{
    long words[32];
    for (int slot = 0; slot < 32; slot++)
        scribble(words, slot, 5);
}

APART int forgets(void)
{
    struct node unset;
    scribble(&unset, 0, 0);
    return use(unset.value, 0);
}

APART int uninitialised(void)
{
    soil();
    return forgets();
}

APART int unmapped(void)
{
    settings = malloc(1 << 22);
    release(settings);
    return use(settings, 9);
}

APART int twice(void)
{
    void *block = malloc(8);
    release(block);
    free(block);
    return 0;
}

APART int bad_call(void)
{
    scribble(&callback, 0, 0x1234);
    callback();
    return 0;
}

APART int bad_return(void)
{
    scribble(__builtin_frame_address(0), 1, 0x4242424242424242);
    return (int)work;
}

APART int bad_index(void)
{
    scribble(&table[2].key, 0, 1 << 30);
    return use(&target, (int)table[2].key);
}

APART int divides(void)
{
    divisor = 0; /* line: divisor */
    idle(10);
    return target / divisor;
}

APART int recurses(void)
{
    volatile char room[2000];
    room[0] = 1;
    return work ? 0 : recurses() + room[0];
}

APART int asserts(void)
{
    assert(target == 2);
    return 0;
}

static void *reader(void *unused)
{
    return (char *)unused + use(settings, 0);
}

APART int too_early(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, reader, NULL);
    pthread_join(thread, NULL);
    settings = &target; /* line: late */
    return 0;
}

static void *writer(void *unused)
{
    scribble(table, 5, 8);
    return unused;
}

APART int other_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, writer, NULL);
    pthread_join(thread, NULL);
    return use(table[1].value, 0);
}

APART int inherited(void)
{
    scribble(table, 5, 0);
    return fork() ? wait(NULL) < 0 : use(table[1].value, 0);
}

static void give_up(int number)
{
    _exit(number);
}

APART int handled(void)
{
    signal(SIGSEGV, give_up);
    return overwritten();
}

APART int exits(void)
{
    fputs("no such \033[2Jthing\n", stderr);
    exit(3); /* line: exit */
}

#define MODE(function) {#function, function}
static const struct {
    const char *name;
    int (*run)(void);
} modes[] = {
    MODE(overwritten), MODE(copied),       MODE(in_libc),   MODE(by_kernel), MODE(returned),
    MODE(reused),      MODE(unmapped),     MODE(twice),     MODE(bad_call),  MODE(bad_return),
    MODE(divides),     MODE(bad_index),    MODE(recurses),  MODE(asserts),   MODE(too_early),
    MODE(handled),     MODE(other_thread), MODE(exits),     MODE(held),      MODE(uninitialised),
    MODE(recycled),    MODE(by_index),     MODE(inherited),
};

int main(int argc, char **argv)
{
    for (size_t number = 0; argc > 1 && number < sizeof modes / sizeof *modes; number++)
        if (!strcmp(argv[1], modes[number].name))
            return modes[number].run() & 1;
    return 0;
}
