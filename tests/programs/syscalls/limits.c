// Limits are reported and enforced.
#include "check.h"

int main(void)
{
    struct rlimit *files = GUARDED(struct rlimit), *old = GUARDED(struct rlimit);
    MUST(syscall(SYS_getrlimit, RLIMIT_NOFILE, files));
    MUST(prlimit(0, RLIMIT_NOFILE, &(struct rlimit){8, files->rlim_max}, old));
    CHECK(old->rlim_cur == files->rlim_cur);
    int fd = make_file("data", "");
    while (dup(fd) != -1)
        continue;
    CHECK(errno == EMFILE);
    // A recorder that opens files inside the program has no descriptor left here.
    CHECK(*map_anonymous(PAGE, MAP_SHARED) == 0);

    signal(SIGXFSZ, SIG_IGN);
    MUST(setrlimit(RLIMIT_FSIZE, &(struct rlimit){PAGE, PAGE}));
    CHECK(pwrite(fd, "ab", 2, PAGE - 1) == 1);
    FAILS(pwrite(fd, "ab", 2, PAGE), EFBIG);
    MUST(getrusage(RUSAGE_SELF, GUARDED(struct rusage)));
    return ok();
}
