/* Atomicity: the balance is checked in one critical section, and lowered in the next. */
#include "bug.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int balance = 100;

static void *withdraw(void *amount)
{
    work(500);
    pthread_mutex_lock(&lock);
    bool is_covered = balance >= (long)amount;
    if (!MENDED) {
        pthread_mutex_unlock(&lock);
        pthread_mutex_lock(&lock);
    }
    if (is_covered)
        balance -= (int)(long)amount;
    pthread_mutex_unlock(&lock);
    return NULL;
}

int main(void)
{
    pthread_t rent = start(withdraw, (void *)80), food = start(withdraw, (void *)50);
    join(rent);
    join(food);
    assert(balance >= 0);
}
