// Standard output is an open file, whatever number it has.
#include "check.h"

int main(void)
{
    int copy = MUST(dup(STDOUT_FILENO));
    put(copy, "dup\n");
    put(MUST(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 100)), "F_DUPFD\n");
    put(MUST(dup3(STDOUT_FILENO, 200, O_CLOEXEC)), "dup3\n");
    int reopened = open("/dev/stdout", O_WRONLY | O_APPEND);
    if (reopened == -1)
        CHECK(errno == EACCES);
    else
        put(reopened, "reopened\n");
    MUST(dup2(STDOUT_FILENO, STDERR_FILENO));
    put(STDERR_FILENO, "through number 2\n");

    MUST(close(STDOUT_FILENO));
    CHECK(make_file("log", "not output\n") == STDOUT_FILENO);
    MUST(dup2(STDOUT_FILENO, 200));
    put(200, "nor this\n");
    MUST(dup2(copy, STDOUT_FILENO));
    return ok();
}
