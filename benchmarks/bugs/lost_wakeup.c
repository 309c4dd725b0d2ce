/* Lost wake-up: the flag is set and signalled without the mutex that its waiter holds. */
#include "bug.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static atomic_bool is_loaded;

static void *load(void *unused)
{
    work(50000);
    if (MENDED)
        pthread_mutex_lock(&lock);
    is_loaded = true;
    pthread_cond_signal(&changed);
    if (MENDED)
        pthread_mutex_unlock(&lock);
    return unused;
}

int main(void)
{
    pthread_t loader = start(load, NULL);
    pthread_mutex_lock(&lock);
    while (!is_loaded)
        pthread_cond_wait(&changed, &lock);
    pthread_mutex_unlock(&lock);
    join(loader);
}
