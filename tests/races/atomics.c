#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>

#include "cases.h"

int payload;
static atomic_int *flag, global_flag;

THREAD(add)
{
    atomic_fetch_add(&global_flag, 1);
}
CASE(atomic_counter)
{
    both(add, add);
}

THREAD(publish)
{
    payload = 1;
    atomic_store_explicit(flag, 1, memory_order_release);
}
THREAD(publish_early)
{
    atomic_store_explicit(flag, 1, memory_order_release);
    payload = 1;
}
THREAD(consume)
{
    while (!atomic_load_explicit(flag, memory_order_acquire))
        usleep(100);
    USE(payload);
}
CASE(release_and_acquire)
{
    flag = &global_flag;
    both(publish, consume);
}
CASE(acquire_before_release)
{
    flag = &global_flag;
    both(consume, publish);
}
CASE(atomic_on_the_heap)
{
    flag = calloc(1, sizeof *flag);
    both(publish, consume);
}
CASE(racy_after_release)
{
    flag = &global_flag;
    both(publish_early, consume);
}

static volatile int volatile_flag;
THREAD(raise_flag)
{
    volatile_flag = 1;
}
THREAD(poll_flag)
{
    while (!volatile_flag)
        usleep(100);
}
CASE(racy_volatile_flag)
{
    both(raise_flag, poll_flag);
}

static int word;
THREAD(own_spin_lock)
{
    for (int i = 0; i < 3; i++) {
        while (__sync_lock_test_and_set(&word, 1))
            usleep(100);
        payload++;
        __sync_lock_release(&word);
        usleep(100);
    }
}
CASE(home_made_lock)
{
    both(own_spin_lock, own_spin_lock);
}

THREAD(sleep_on_word)
{
    syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, NULL);
    while (!__atomic_load_n(&word, __ATOMIC_ACQUIRE))
        continue;
    payload++;
}
THREAD(wake_word)
{
    while (!syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1))
        usleep(100);
    payload++;
    __atomic_store_n(&word, 1, __ATOMIC_RELEASE);
}
CASE(raw_futex)
{
    both(sleep_on_word, wake_word);
}

enum { RING = 8, ITEMS = 50 };
static struct {
    int items[RING];
    atomic_uint head, tail;
} ring;
THREAD(produce)
{
    for (unsigned i = 0; i < ITEMS; i++) {
        while (i - ring.tail == RING)
            usleep(100);
        ring.items[i % RING] = i;
        atomic_store_explicit(&ring.head, i + 1, memory_order_release);
    }
}
THREAD(drain)
{
    for (unsigned i = 0; i < ITEMS; i++) {
        while (ring.head == i)
            usleep(100);
        USE(ring.items[i % RING]);
        atomic_store_explicit(&ring.tail, i + 1, memory_order_release);
    }
}
CASE(ring_buffer)
{
    both(produce, drain);
}
