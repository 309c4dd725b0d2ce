/* Signals, faults, rewritten code and other things that break the flow of instructions. */
#include "../plugins/scene.h"

#include <setjmp.h>

static volatile long progress, handled;
static sigjmp_buf landing;
static char *pages;

#define TEN_STEPS ".rept 10; incq %0; .endr"

static void handle_with(int number, void (*handler)(int, siginfo_t *, void *))
{
    MUST(
        sigaction(number, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO}, 0));
}

OPAQUE static void count(UNUSED int number, UNUSED siginfo_t *info, UNUSED void *context)
{
    handled++;
}

OPAQUE static void jump_out(UNUSED int number, UNUSED siginfo_t *info, UNUSED void *context)
{
    handled++;
    siglongjmp(landing, 1);
}

static void *wait_for_signals(void *wanted)
{
    sigsetjmp(landing, true);
    progress++;
    while (handled < (long)wanted)
        __asm__(TEN_STEPS : "+m"(progress));
    return NULL;
}

/* Short turns leave the other thread in the middle of a block, where each signal finds it. */
static void interrupt(void (*handler)(int, siginfo_t *, void *))
{
    handle_with(SIGUSR1, handler);
    pthread_t other = spawn(wait_for_signals, 8);
    for (long sent = 0; sent < 8; sent++) {
        for (long seen = progress; progress == seen;)
            sched_yield();
        pthread_kill(other, SIGUSR1);
        while (handled == sent)
            sched_yield();
    }
    pthread_join(other, NULL);
}

static void returning(void)
{
    interrupt(count);
}

static void jumping(void)
{
    interrupt(jump_out);
}

OPAQUE static void unlock(UNUSED int number, siginfo_t *info, UNUSED void *context)
{
    MUST(mprotect((void *)((uintptr_t)info->si_addr & -PAGE), PAGE, READ_WRITE));
}

static void lock_second_page(void)
{
    pages = pages ?: map_anonymous(2 * PAGE, MAP_PRIVATE);
    MUST(mprotect(pages + PAGE, PAGE, PROT_NONE));
}

OPAQUE static void poke(char *place)
{
    __asm__(TEN_STEPS "; .globl store; store: movb $1, (%1);" TEN_STEPS
            : "+m"(progress)
            : "r"(place));
}

static void faults(void)
{
    for (volatile int round = 0; round < 16; round++) {
        handle_with(SIGSEGV, round % 2 ? unlock : jump_out);
        lock_second_page();
        if (!sigsetjmp(landing, true))
            poke(pages + PAGE);
    }
}

OPAQUE static void fill_across(void)
{
    lock_second_page();
    char *to = pages + PAGE - 3;
    long size = 5;
    __asm__ volatile(".globl fill; fill: rep stosb" : "+D"(to), "+c"(size) : "a"(7) : "memory");
}

static void midway(void)
{
    handle_with(SIGSEGV, unlock);
    fill_across();
    signal(SIGSEGV, SIG_DFL);
    fill_across();
}

static unsigned char *writable_code(void)
{
    return MUST(mmap(NULL, PAGE, READ_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

/* Each version runs often enough to be compiled. The store patches the block that it is in. */
static void rewriting(void)
{
    /* mov [rip + 2], dil; nop; mov al, 0; ret */
    static const unsigned char text[] = {0x40, 0x88, 0x3d, 2, 0, 0, 0, 0x90, 0xb0, 0, 0xc3};
    unsigned char *code = memcpy(writable_code(), text, sizeof text);
    for (int round = 0; round < 30; round++)
        CHECK(((char (*)(char))code)(round / 10) == round / 10);
    for (int round = 0; round < 30; round++) {
        memset(code, 0x90, 3);
        code[round / 10] = 0xc3;
        ((void (*)(void))code)();
    }
}

static void bad_code(void)
{
    ((void (*)(void))memcpy(writable_code(), "\x0f\x0b", 2))(); /* ud2 */
}

static volatile long spun[2];

static void *spin(void *number)
{
    for (;;)
        __asm__(TEN_STEPS : "+m"(spun[(long)number]));
    return NULL;
}

static void abandon(void)
{
    spawn(spin, 0);
    spawn(spin, 1);
    while (spun[0] < 300 || spun[1] < 300)
        sched_yield();
    _exit(4);
}

static void killed_at_birth(void)
{
    for (int round = 0; round < 4; round++) {
        pid_t child = MUST(fork());
        while (!child)
            pause();
        kill(child, SIGKILL);
        wait(NULL);
    }
}

int main(UNUSED int argc, char **argv)
{
    static const struct scene scenes[] = {
        SCENE(returning), SCENE(jumping),  SCENE(faults),  SCENE(midway),
        SCENE(rewriting), SCENE(bad_code), SCENE(abandon), SCENE(killed_at_birth),
    };
    return play(scenes, COUNT(scenes), argv);
}
