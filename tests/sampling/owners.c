/* Each function named in_* reads one object, and nothing else but its own frame. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noipa))
#define READER(name)                                                                               \
    APART static void in_##name(volatile char *bytes)                                              \
    {                                                                                              \
        for (int i = 0; i < 2000; i++)                                                             \
            (void)bytes[40];                                                                       \
    }

/* clang-format off */
READER(global) READER(static) READER(literal) READER(tls) READER(thread_tls) READER(stack)
READER(thread_stack) READER(malloc) READER(reused) READER(calloc) READER(realloc) READER(aligned)
READER(posix) READER(memalign) READER(large) READER(wrapped) READER(freed) READER(anonymous)
READER(moved) READER(file) READER(inherited) READER(thread_heap) READER(merged)
    /* clang-format on */

    char table[64];
static __thread char own[64];

APART static void in_local(void)
{
    volatile char scratch[64] = {0};
    for (int i = 0; i < 2000; i++)
        (void)scratch[40];
}

APART static void *xmalloc(size_t size)
{
    return malloc(size);
}

APART static void release(void *block)
{
    free(block);
}

APART static void *worker(void *unused)
{
    char near[64] = {0};
    in_thread_tls(own);
    in_thread_stack(near);
    in_thread_heap(calloc(1, 64)); /* thread_heap */
    return unused;
}

APART static void use_heap(void)
{
    char *first = malloc(100); /* malloc */
    in_malloc(first);
    release(first);
    in_freed(first);
    char *second = malloc(100); /* reused */
    if (second != first)
        abort();
    in_reused(second);
    in_calloc(calloc(10, 10));                   /* calloc */
    in_realloc(realloc(second, 5000));           /* realloc */
    in_aligned(aligned_alloc(256, 256));         /* aligned */
    in_memalign(memalign(128, 100));             /* memalign */
    in_large((char *)calloc(1, 1 << 22) + 8000); /* large */
    in_wrapped(xmalloc(100));                    /* wrapped */
    void *block;
    if (posix_memalign(&block, 64, 100)) /* posix */
        abort();
    in_posix(block);

    /* One block takes the place of many. */
    char *pieces[16];
    for (int i = 0; i < 16; i++)
        pieces[i] = malloc(2000);
    for (int i = 0; i < 16; i++)
        release(pieces[i]);
    in_merged((char *)calloc(1, 30000) + 20000); /* merged */
}

int main(void)
{
    static char counts[64];
    char near[64] = {0};
    in_global(table);
    in_static(counts);
    in_literal("a text that is long enough to be read at its fortieth byte");
    in_tls(own);
    in_stack(near);
    in_local();
    use_heap();

    char *pages = mmap(NULL, 8192, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); /* anonymous */
    in_anonymous(pages + 4096);
    in_moved(mremap(pages, 8192, 1 << 24, MREMAP_MAYMOVE));
    in_file(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, open("/bin/sh", O_RDONLY), 4096));

    char *heirloom = calloc(1, 100); /* inherited */
    if (fork() == 0) {
        in_inherited(heirloom);
        _exit(0);
    }
    wait(NULL);
    pthread_t thread;
    pthread_create(&thread, NULL, worker, NULL);
    return pthread_join(thread, NULL);
}
