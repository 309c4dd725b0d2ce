// One signal reaches a whole process group.
#include "tasks.h"

int main(void)
{
    pid_t children[3];
    for (size_t i = 0; i < COUNT(children); i++) {
        children[i] = start_child(i == 1 ? spin_forever : sleep_forever);
        MUST(setpgid(children[i], children[0]));
        CHECK(getpgid(children[i]) == children[0]);
    }
    MUST(killpg(children[0], SIGKILL));
    for (size_t i = 0; i < COUNT(children); i++) {
        int status;
        say("%d", MUST(waitpid(-children[0], &status, 0)));
        CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
    }
    return ok();
}
