/* Threads, processes, libraries and signals that come and go. */
#include "scene.h"

#include <dlfcn.h>

static volatile long spun;

OPAQUE static void *spin(void *rounds)
{
    for (long i = 0; i < (long)rounds; i++)
        spun++;
    syscall(SYS_getppid);
    return NULL;
}

static void threads(void)
{
    pthread_t first = spawn(spin, 20000), second = spawn(spin, 30000);
    pthread_join(first, NULL);
    pthread_join(second, NULL);
}

static void leave(void)
{
    _exit(7);
}

static void *replace(UNUSED void *argument)
{
    execl(arguments[0], "renamed", "leave", NULL);
    abort();
}

static void forks(void)
{
    if (!fork()) {
        spin((void *)100);
        _exit(3);
    }
    wait(NULL);
    if (!vfork())
        replace(NULL);
    wait(NULL);
}

static void exec_in_thread(void)
{
    spawn(replace, 0);
    pause();
}

static void libraries(void)
{
    for (int round = 1; round <= 2; round++) {
        void *library = dlopen(arguments[2], RTLD_NOW);
        int (*add)(int) = dlsym(library, "library_add");
        add(10 * round);
        add(round);
        dlclose(library);
    }
}

static int ends[2];
static atomic_bool is_reading;

static void *read_once(UNUSED void *argument)
{
    char text[8] = "before";
    is_reading = true;
    MUST(read(ends[0], text, sizeof text));
    return NULL;
}

static void start_reader(pthread_t *reader)
{
    is_reading = false;
    *reader = spawn(read_once, 0);
    while (!is_reading)
        sched_yield();
    usleep(50000);
}

static void blocked(void)
{
    pthread_t reader;
    MUST(pipe(ends));
    FAILS(open("/no/such/file", O_RDONLY), ENOENT);
    start_reader(&reader);
    MUST(write(ends[1], "after", 6));
    pthread_join(reader, NULL);
    start_reader(&reader);
}

OPAQUE static void handle(UNUSED int number)
{
    spun++;
}

OPAQUE static void poke(volatile int *place)
{
    *place = 1;
}

static void crash(void)
{
    signal(SIGUSR1, handle);
    raise(SIGUSR1);
    poke(BAD_POINTER);
    abort();
}

static void generate(void)
{
    unsigned char *code = mmap(NULL, PAGE, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    printf("%p\n", code);
    for (int value = 1; value <= 3; value++) {
        MUST(mprotect(code, PAGE, READ_WRITE));
        memcpy(code, (unsigned char[]){0xb8, value, 0, 0, 0, 0xc3}, 6); /* mov eax, value; ret */
        MUST(mprotect(code, PAGE, PROT_READ | PROT_EXEC));
        CHECK(((int (*)(void))code)() == value);
    }
}

int main(UNUSED int argc, char **argv)
{
    static const struct scene scenes[] = {
        SCENE(threads),   SCENE(leave),   SCENE(forks), SCENE(exec_in_thread),
        SCENE(libraries), SCENE(blocked), SCENE(crash), SCENE(generate),
    };
    return play(scenes, COUNT(scenes), argv);
}
