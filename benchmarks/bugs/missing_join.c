/* Order: a result is used without waiting, as the thread is "sure to be done by now". */
#include "bug.h"

static const char *host_name;

static void *resolve(void *unused)
{
    work(100);
    host_name = "localhost";
    return unused;
}

int main(void)
{
    pthread_t resolver = start(resolve, NULL);
    work(10000000);
    if (MENDED)
        join(resolver);
    return strcmp(host_name, "localhost") != 0;
}
