/* Atomicity: two threads add to a total without a lock, ten times each. */
#include "bug.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static long bytes_sent;

__attribute__((noinline)) static void count(long bytes)
{
    if (MENDED)
        pthread_mutex_lock(&lock);
    long sum = bytes_sent + bytes;
    bytes_sent = sum < 0 ? 0 : sum;
    if (MENDED)
        pthread_mutex_unlock(&lock);
}

static void *send_packets(void *size)
{
    for (int i = 0; i < 10; i++) {
        work(20);
        count((long)size);
    }
    return NULL;
}

int main(void)
{
    pthread_t small = start(send_packets, (void *)64), large = start(send_packets, (void *)1500);
    join(small);
    join(large);
    assert(bytes_sent == 10 * (64 + 1500));
}
