/* Loads the injection as the CUDA driver does, and launches kernels on the stand-in for CUPTI. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    void *injection = dlopen(getenv("CUDA_INJECTION64_PATH"), RTLD_NOW);
    int (*initialise)(void) = dlsym(injection, "InitializeInjection");
    if (initialise() != 1)
        return 1;
    void *cupti = dlopen(argv[1], RTLD_NOW);
    void (*launch)(const char *, uint64_t, uint64_t, int) = dlsym(cupti, "launch");
    const uint64_t now = 1800000000000000000;
    /* More than a buffer holds, and not in the order of their starts. */
    for (uint64_t i = 6000; i-- > 0;)
        launch("_Z4gemmPfi", now + 10 * i, now + 10 * i + 5000 + i, 8);
    launch("relu", now + 1, now + 31, 8);
    launch("relu", now + 2, now + 42, 16);
    launch("relu", 0, 0, 8);
    launch(NULL, 0, 0, 0);
    if (!fork())
        exit(0);
    wait(NULL);
    if (argc > 2)
        _exit(0);
}
