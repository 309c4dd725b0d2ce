/* GCC's ThreadSanitizer does not know these functions. */
#include <threads.h>

#include "cases.h"

int total, is_ready;
static mtx_t lock;
static cnd_t changed;
static once_flag once = ONCE_FLAG_INIT;

static void prepare(void)
{
    mtx_init(&lock, mtx_plain);
    cnd_init(&changed);
    total = 1;
}

static int add(void *is_locked)
{
    call_once(&once, prepare);
    if (!is_locked)
        return total++;
    mtx_lock(&lock);
    is_ready++;
    cnd_broadcast(&changed);
    while (is_ready < 2)
        cnd_wait(&changed, &lock);
    total++;
    return mtx_unlock(&lock);
}

static void add_twice(void *is_locked)
{
    thrd_t threads[2];
    for (int i = 0; i < 2; i++)
        thrd_create(&threads[i], add, is_locked);
    for (int i = 0; i < 2; i++)
        thrd_join(threads[i], NULL);
    total++;
}

CASE(c11_threads)
{
    add_twice(&lock);
}
CASE(racy_c11_threads)
{
    add_twice(NULL);
}
