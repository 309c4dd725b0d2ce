/* Every way into and out of a function. Built without optimisation, so that calls stay calls. */
#include <dlfcn.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static jmp_buf escape;
static volatile int sink;

/* Assembly, so that each has a known cost: 1, 2 and 3 instructions. */
void leaf(void), jumper(void), awkward(void);
#define FUNCTION(name, body)                                                                       \
    __asm__(".text\n.type " name ", @function\n" name ":\n" body "\n.size " name ", .-" name)
FUNCTION("leaf", "ret");
FUNCTION("jumper", "nop; jmp leaf");
FUNCTION("awkward", "nop; call leaf; ret");

static int fibonacci(int n)
{
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

static void pong(int n);

static void ping(int n)
{
    if (n)
        pong(n - 1);
}

static void pong(int n)
{
    leaf();
    ping(n);
}

static void dive(int n)
{
    if (!n)
        longjmp(escape, 1);
    if (n > 0)
        dive(n - 1);
}

static void after_longjmp(void)
{
    sink++;
}

static void handler(int number)
{
    sink += number;
}

static void in_child(void)
{
    sink++;
}

static void after_exec(void)
{
    sink++;
}

static void *use_library(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    ((void (*)(void))dlsym(library, "exported"))();
    return library;
}

int main(int argc, char **argv)
{
    if (argc == 1) {
        after_exec();
        return fibonacci(1) - 1;
    }
    fibonacci(10);
    ping(20);
    for (int i = 0; i < 7; i++)
        jumper();
    awkward();
    if (!setjmp(escape))
        dive(4);
    after_longjmp();
    signal(SIGUSR1, handler);
    for (int i = 0; i < 3; i++)
        raise(SIGUSR1);

    /* The second library takes the first one's address, which then gets another. */
    dlclose(use_library(argv[1]));
    use_library(argv[2]);
    use_library(argv[1]);

    if (!fork()) {
        in_child();
        execl(argv[0], argv[0], NULL);
    }
    wait(NULL);
    return write(1, "hello\n", 6) + write(1, "hi\n", 3) - 9;
}
