/* A program with several scenes, of which its first argument chooses one. */
#pragma once

#include "check.h"

#define OPAQUE __attribute__((noipa))
#define SCENE(function) {#function, function}

struct scene {
    const char *name;
    void (*play)(void);
};

static char **arguments;

static inline int play(const struct scene *scenes, size_t count, char **argv)
{
    arguments = argv;
    for (size_t i = 0; i < count; i++) {
        if (!strcmp(scenes[i].name, argv[1])) {
            scenes[i].play();
            return 0;
        }
    }
    return 99;
}

static inline pthread_t spawn(void *(*function)(void *), long argument)
{
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, function, (void *)argument));
    return thread;
}
