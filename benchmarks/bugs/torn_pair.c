/* Atomicity: a string and its length must agree, and the reader takes no lock. */
#include "bug.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const char *status = "starting";
static size_t status_length = 8;

__attribute__((noipa)) static void set_status(const char *text)
{
    pthread_mutex_lock(&lock);
    status = text;
    status_length = strlen(text);
    pthread_mutex_unlock(&lock);
}

static void *serve(void *unused)
{
    const char *stages[] = {"listening", "busy", "shutting down"};
    for (int i = 0; i < 3; i++) {
        work(300);
        set_status(stages[i]);
    }
    return unused;
}

static void *monitor(void *unused)
{
    if (MENDED)
        pthread_mutex_lock(&lock);
    assert(strlen(status) == status_length);
    if (MENDED)
        pthread_mutex_unlock(&lock);
    return unused;
}

int main(void)
{
    pthread_t server = start(serve, NULL), watcher = start(monitor, NULL);
    join(server);
    join(watcher);
}
