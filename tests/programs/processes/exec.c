// What exec keeps and what it resets, after several attempts that fail.
#include "tasks.h"

static void check_inheritance(void)
{
    CHECK(strcmp(environ[0], "ONLY=this") == 0 && !environ[1]);
    put(20, "kept\n");
    FAILS(fcntl(21, F_GETFD), EBADF);
    CHECK(signal(SIGUSR1, SIG_DFL) == SIG_DFL && signal(SIGUSR2, SIG_DFL) == SIG_IGN);
    sigset_t pending;
    CHECK(is_blocked(SIGTERM) && sigpending(&pending) == 0 && sigismember(&pending, SIGTERM));
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        check_inheritance();
        return ok();
    }
    char *words[] = {argv[0], "again", NULL}, *environment[] = {"ONLY=this", NULL};
    FAILS(execv("./missing", words), ENOENT);
    MUST(close(make_file("text", "not a program")));
    FAILS(execv("./text", words), EACCES);
    MUST(chmod("text", 0700));
    FAILS(execv("./text", words), ENOEXEC);

    MUST(dup2(STDOUT_FILENO, 20));
    MUST(dup3(STDOUT_FILENO, 21, O_CLOEXEC));
    on_signal(SIGUSR1, count_signal, 0);
    signal(SIGUSR2, SIG_IGN);
    mask(SIG_BLOCK, SIGTERM);
    raise(SIGTERM);
    MUST(execveat(MUST(open(argv[0], O_PATH | O_CLOEXEC)), "", words, environment, AT_EMPTY_PATH));
    return 1;
}
