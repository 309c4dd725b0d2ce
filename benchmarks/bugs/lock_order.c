/* Deadlock: two transfers lock the same two accounts in opposite orders. */
#include "bug.h"

static struct account {
    pthread_mutex_t lock;
    int balance;
} accounts[2] = {{PTHREAD_MUTEX_INITIALIZER, 100}, {PTHREAD_MUTEX_INITIALIZER, 100}};

static void *transfer(void *source)
{
    struct account *from = &accounts[(long)source], *to = &accounts[1 - (long)source];
    bool is_swapped = MENDED && to < from;
    work(500);
    pthread_mutex_lock(is_swapped ? &to->lock : &from->lock);
    pthread_mutex_lock(is_swapped ? &from->lock : &to->lock);
    from->balance -= 10;
    to->balance += 10;
    pthread_mutex_unlock(&to->lock);
    pthread_mutex_unlock(&from->lock);
    return NULL;
}

int main(void)
{
    pthread_t there = start(transfer, (void *)0), back = start(transfer, (void *)1);
    join(there);
    join(back);
}
