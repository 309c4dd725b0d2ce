/* ThreadSanitizer cannot see into libgomp. */
#include <omp.h>

#include "cases.h"

enum { SIZE = 64 };
int cells[SIZE], sum;

CASE(loops_and_reductions)
{
    for (int round = 0; round < 3; round++) {
        int total = 0;
        double largest = 0;
        cells[0] = sum;
#pragma omp parallel num_threads(3)
        {
#pragma omp for schedule(dynamic)
            for (int i = 0; i < SIZE; i++)
                cells[i] += i;
#pragma omp for reduction(+ : total) reduction(max : largest)
            for (int i = 0; i < SIZE; i++) {
                total += cells[SIZE - 1 - i];
                largest = i;
            }
#pragma omp single
            sum = total + largest;
            USE(sum);
        }
    }
}

CASE(critical_and_ordered)
{
    double real = 0;
    omp_lock_t lock;
    omp_init_lock(&lock);
#pragma omp parallel for ordered schedule(static, 1) num_threads(3)
    for (int i = 0; i < 9; i++) {
#pragma omp critical
        cells[0]++;
#pragma omp critical(named)
        cells[1]++;
#pragma omp atomic
        real += 1;
        omp_set_lock(&lock);
        cells[2]++;
        omp_unset_lock(&lock);
#pragma omp ordered
        cells[3]++;
    }
    USE(cells[3] + (int)real);
}

static int fibonacci(int n)
{
    int first, second;
    if (n < 2)
        return usleep(200) + n;
#pragma omp task shared(first)
    first = fibonacci(n - 1);
#pragma omp task shared(second)
    second = fibonacci(n - 2);
#pragma omp taskwait
    return first + second;
}

CASE(tasks)
{
#pragma omp parallel num_threads(3)
#pragma omp single
    {
        sum = fibonacci(6);
        for (int i = 0; i < 6; i++) {
#pragma omp task depend(inout : sum)
            sum += usleep(200) + i;
        }
#pragma omp taskloop
        for (int i = 0; i < 6; i++)
            cells[i] = usleep(200) + i;
        USE(cells[5]);
    }
    USE(sum);
}

CASE(racy_missing_reduction)
{
#pragma omp parallel for num_threads(3)
    for (int i = 0; i < SIZE; i++)
        sum += i;
}

CASE(racy_nowait)
{
#pragma omp parallel num_threads(2)
    {
#pragma omp for nowait
        for (int i = 0; i < SIZE; i++)
            cells[i] = i;
#pragma omp for
        for (int i = 0; i < SIZE; i++)
            USE(cells[SIZE - 1 - i]);
    }
}
