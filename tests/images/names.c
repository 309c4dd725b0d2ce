/* Aliases, clones, pieces, stubs and inlined calls. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int counter = 1;
__thread int per_thread = 2;

__attribute__((noinline)) int __impl_greet(const char *name)
{
    return puts(name) + per_thread++;
}
int greet(const char *) __attribute__((weak, alias("__impl_greet")));
int greet64(const char *) __attribute__((weak, alias("__impl_greet")));

static __attribute__((noinline)) int scale(int value, int factor)
{
    return printf("%d\n", value * factor);
}

static int add_one(int value)
{
    return value + 1;
}

static int (*choose(void))(int)
{
    return add_one;
}
int chosen(int) __attribute__((ifunc("choose")));

static __attribute__((cold, noinline)) void complain(int value)
{
    fprintf(stderr, "%d\n", value);
}

__attribute__((noinline)) int checked(int value)
{
    if (rand() == value) {
        complain(value);
        abort();
    }
    return value;
}

static inline __attribute__((always_inline)) int inner(int value)
{
    return checked(value) * 3; /* in inner */
}

static inline __attribute__((always_inline)) int middle(int value)
{
    return inner(value + counter) + 5; /* in middle */
}

int unused(int value)
{
    int sum = 0;
    /* Long enough to reach from address 0, where a linker leaves its lines, into real code. */
    __asm__ volatile(".skip 0x4000, 0x90");
    while (value--)
        sum += rand();
    return sum;
}

int main(int argc, char **argv)
{
    greet(argv[0]);
    scale(argc, 7);
    scale((int)strlen(argv[0]), 7);
    return middle(chosen(argc)); /* in main */
}
