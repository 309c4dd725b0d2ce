/* What the bugs share. Each fails in some schedules, and in none when built with -DMENDED. */
#pragma once

#define _GNU_SOURCE
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifndef MENDED
#define MENDED 0
#endif

static inline pthread_t start(void *(*function)(void *), void *argument)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, function, argument) != 0)
        abort();
    return thread;
}

static inline void join(pthread_t thread)
{
    pthread_join(thread, NULL);
}

/* Stands for the rest of a program: five instructions or so a round, and nothing shared. */
static inline unsigned work(unsigned rounds)
{
    volatile unsigned hash = 1;
    for (unsigned i = 0; i < rounds; i++)
        hash = hash * 31 + i;
    return hash;
}
