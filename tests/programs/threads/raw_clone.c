// The kernel sets the thread id words at clone and clears one at exit, while another thread looks.
#include "check.h"

static volatile pid_t parent_word, child_word = -1, seen;

static int note_own_id(UNUSED void *argument)
{
    seen = child_word;
    return 0;
}

int main(void)
{
    int flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD |
                CLONE_PARENT_SETTID | CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID;
    char *stack = map_alone(4 * PAGE);
    pid_t tid =
        MUST(clone(note_own_id, stack + 4 * PAGE, flags, NULL, &parent_word, NULL, &child_word));
    long spins = 0;
    while (child_word != 0)
        spins++;
    CHECK(parent_word == tid && seen == tid);
    say("%ld", spins);
    return ok();
}
