// Many short processes, a few at a time.
#include "check.h"

int main(void)
{
    for (int round = 0; round < 10; round++) {
        for (int i = 0; i < 5; i++)
            if (MUST(fork()) == 0)
                _exit(i);
        int order = 0, seen = 0, status;
        while (wait(&status) > 0) {
            order = order * 10 + WEXITSTATUS(status);
            seen |= 1 << WEXITSTATUS(status);
        }
        CHECK(seen == 0x1f);
        say("%05d", order);
    }
    return ok();
}
