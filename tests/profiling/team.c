/* Thread N of an OpenMP team does N + 1 units of work. */
#include <omp.h>

__attribute__((noinline)) static void unit(void)
{
    for (volatile int i = 0; i < 100000; i++)
        continue;
}

int main(void)
{
#pragma omp parallel num_threads(3)
    for (int i = omp_get_thread_num(); i >= 0; i--)
        unit();
    return 0;
}
