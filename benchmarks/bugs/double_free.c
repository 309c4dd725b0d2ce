/* Double free: a reference count is lowered atomically, but then read again. */
#include "bug.h"

struct page {
    char address[200];
    atomic_int references; /* free() writes over both ends of a block */
    char text[4000];
};

static void *read_and_release(void *argument)
{
    struct page *page = argument;
    work(200);
    int left = atomic_fetch_sub(&page->references, 1) - 1;
    if ((MENDED ? left : atomic_load(&page->references)) == 0)
        free(page);
    return NULL;
}

int main(void)
{
    struct page *page = calloc(1, sizeof *page);
    page->references = 2;
    pthread_t first = start(read_and_release, page), second = start(read_and_release, page);
    join(first);
    join(second);
}
