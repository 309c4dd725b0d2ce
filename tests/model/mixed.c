/* A little of everything that the model treats apart, in two threads. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static char heap[1 << 16] __attribute__((aligned(4096)));
static volatile long sink;

static int compare(const void *left, const void *right)
{
    return *(const char *)left - *(const char *)right;
}

__attribute__((noinline)) static void descend(int levels)
{
    if (levels)
        descend(levels - 1);
    sink++;
}

static void *work(void *seed)
{
    for (unsigned long i = 0, state = (unsigned long)seed; i < 600; i++) {
        long value;
        state = state * 6364136223846793005 + 1442695040888963407;
        memcpy(&value, heap + (state >> 40) % (sizeof heap - sizeof value), sizeof value);
        heap[i] = (char)(state >> 56);
        if (state >> 63)
            sink += value;
    }
    for (size_t size = 0; size < 5000; size = 3 * size + 5) {
        void *to = heap + 8190, *from = heap + 30001;
        size_t count = size;
        __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(count) : : "memory");
    }
    __asm__ volatile("fxsave64 %0" : "=m"(*(char (*)[512])(heap + 4000)));
    __asm__ volatile(".rept 30; movabs $1, %%rax; .endr" : : : "rax");
    descend(40);
    qsort(heap, 40, 1, compare);
    return NULL;
}

int main(void)
{
    pthread_t other;
    pthread_create(&other, NULL, work, (void *)1);
    work((void *)2);
    return pthread_join(other, NULL);
}
