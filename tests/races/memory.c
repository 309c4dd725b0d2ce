#include <malloc.h>
#include <string.h>
#include <sys/mman.h>

#include "cases.h"

char bytes[64];
struct {
    long padding;
    int field;
} record;
static char *block;
static volatile size_t five = 5;

THREAD(own_bytes)
{
    for (int i = id; i < 64; i += 2)
        ((volatile char *)bytes)[i]++;
}
CASE(adjacent_bytes)
{
    both(own_bytes, own_bytes);
}

THREAD(whole_field)
{
    record.field = 1;
}
THREAD(one_byte)
{
    USE(((char *)&record.field)[3]);
}
CASE(racy_overlap)
{
    both(whole_field, one_byte);
}

THREAD(store_in_block)
{
    block[12] = 1;
}
CASE(racy_heap)
{
    USE(posix_memalign((void **)&block, 64, 72));
    both(store_in_block, store_in_block);
}

CASE(racy_stack)
{
    char local[16];
    block = local;
    both(store_in_block, store_in_block);
    block = NULL;
}

THREAD(free_block)
{
    LATER();
    free(block);
}
CASE(racy_free)
{
    block = malloc(40);
    both(store_in_block, free_block);
}

THREAD(fill_block)
{
    memset(block, 1, five << 20);
}
CASE(racy_memset)
{
    block = malloc(five << 20);
    both(fill_block, store_in_block);
}

THREAD(measure)
{
    USE(strlen(bytes));
    USE(memchr(bytes, 'x', five));
    USE(strcmp(bytes, block));
}
THREAD(copy_behind)
{
    strcpy(bytes + 5, block);
}
THREAD(copy_over)
{
    strcpy(bytes + 2, block);
}
CASE(string_functions_overread)
{
    block = strdup("four");
    strcpy(bytes, block);
    both(measure, copy_behind);
}
CASE(racy_strings)
{
    block = strdup("four");
    strcpy(bytes, block);
    both(measure, copy_over);
}

THREAD(churn)
{
    for (size_t size = 8; size < 4 << 20; size *= 3) {
        void *aligned;
        char *first = realloc(calloc(size, 1), 2 * size);
        char *mapped = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (posix_memalign(&aligned, 64, size))
            abort();
        first[size] = mapped[size - 1] = *(char *)aligned = 1;
        USE(first);
        USE(aligned);
        free(first);
        free(aligned);
        munmap(mapped, size);
        usleep(500);
    }
}
CASE(reused_memory)
{
    mallopt(M_ARENA_MAX, 1);
    both(churn, churn);
}

static __thread int own;
static void *use_stack(void *unused)
{
    int local = own++;
    USE(&local);
    return unused;
}
CASE(reused_stacks)
{
    for (int i = 0; i < 4; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, use_stack, NULL);
        pthread_detach(thread);
        usleep(5000);
    }
}
