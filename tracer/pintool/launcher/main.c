/*
 * The process of a tool that is written in C++: `pin -t TOOL.so KNOBS -- PROGRAM`.
 *
 * It is small and position-independent, so the program's addresses are almost surely unmapped in
 * it, and a tool that follows one crashes instead of reading something else.
 */
#include <dlfcn.h>
#include <stdio.h>

#include "pinball/library.h"

static _Noreturn void fail(const char *problem, const char *remedy)
{
    char message[2048];
    snprintf(message, sizeof message, "%s\n%s", problem, remedy);
    pinball_refuse(message);
}

int main(int argc, char **argv, char **environment)
{
    void *tool = argc > 2 ? dlopen(argv[2], RTLD_NOW | RTLD_GLOBAL) : NULL;
    if (!tool)
        fail(argc > 2 ? dlerror() : "no tool is named",
             "build it from its source with `pinball pintool build`; one that was built with the "
             "Pin kit does not run");
    int (*tool_main)(int, char **, char **) = (int (*)(int, char **, char **))dlsym(tool, "main");
    if (!tool_main)
        fail("it has no function main",
             "if you compile it yourself, leave out -fvisibility=hidden");
    return tool_main(argc, argv, environment);
}
