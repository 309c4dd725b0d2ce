/*
 * Small programs that share an executable. Each runs in a process of its own, and the driver prints
 * its name and id. Those whose names start with racy_ have a race, whatever the schedule.
 */
#pragma once

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#ifdef __cplusplus
extern "C" {
#endif
void add_case(const char *name, void (*run)(void));
/* Runs two functions in two new threads, with the arguments 0 and 1, and joins them. */
void both(void (*first)(long), void (*second)(long));
#ifdef __cplusplus
}
#endif

#define CASE(name)                                                                                 \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void add_##name(void)                                      \
    {                                                                                              \
        add_case(#name, name);                                                                     \
    }                                                                                              \
    static void name(void)

#define THREAD(name) static void name(__attribute__((unused)) long id)

/* Keeps the compiler from dropping an access or an allocation. */
#define USE(value) __asm__ volatile("" : : "r"(value) : "memory")

/* Lets the other thread go first, without synchronising with it. */
#define LATER() usleep(20000)
