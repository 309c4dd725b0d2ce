/* Allocates, sorts and copies, in one thread or in three. It is small, for the tools in Python. */
#include "../plugins/scene.h"

static int compare(const void *one, const void *other)
{
    return *(const int *)one - *(const int *)other;
}

OPAQUE static void *work(void *size)
{
    for (long count = (long)size; count < (long)size + 3; count++) {
        int *numbers = malloc(count * sizeof *numbers), *copy = malloc(count * sizeof *copy);
        for (long i = 0; i < count; i++)
            numbers[i] = i * 7919 % 101;
        qsort(numbers, count, sizeof *numbers, compare);
        long words = count;
        int *from = numbers, *to = copy;
        __asm__ volatile("rep movsl" : "+S"(from), "+D"(to), "+c"(words) : : "memory");
        free(numbers);
        free(copy);
    }
    return NULL;
}

static void alone(void)
{
    work((void *)25);
}

static void together(void)
{
    pthread_t first = spawn(work, 30), second = spawn(work, 20);
    work((void *)10);
    pthread_join(first, NULL);
    pthread_join(second, NULL);
}

int main(UNUSED int argc, char **argv)
{
    static const struct scene scenes[] = {SCENE(alone), SCENE(together)};
    return play(scenes, COUNT(scenes), argv);
}
