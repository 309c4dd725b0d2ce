// Output that never passes through the program's memory. A recorder may refuse such a call, so
// each has the fallback that real programs have.
#include "check.h"

#include <sys/sendfile.h>

static void write_unless_copied(ssize_t result, const char *text)
{
    if (result == -1) {
        CHECK(is_lacking(errno) || errno == EINVAL || errno == EXDEV);
        put(STDOUT_FILENO, text);
    } else {
        CHECK(result == (ssize_t)strlen(text));
    }
}

int main(void)
{
    int fd = make_file("a", "skipped sendfile\n");
    write_unless_copied(sendfile(STDOUT_FILENO, fd, &(off_t){8}, 100), "sendfile\n");
    fd = make_file("b", "copy_file_range\n");
    write_unless_copied(copy_file_range(fd, NULL, STDOUT_FILENO, NULL, 100, 0),
                        "copy_file_range\n");
    struct channel pipe = make_pipe();
    put(pipe.writer, "splice\n");
    write_unless_copied(splice(pipe.reader, NULL, STDOUT_FILENO, NULL, 100, 0), "splice\n");
    pipe = make_pipe();
    put(pipe.writer, "tee\n");
    write_unless_copied(tee(pipe.reader, STDOUT_FILENO, 100, 0), "tee\n");
    if (fcntl(STDOUT_FILENO, F_GETPIPE_SZ) > 0)
        write_unless_copied(vmsplice(STDOUT_FILENO, &(struct iovec){"vmsplice\n", 9}, 1, 0),
                            "vmsplice\n");
    return ok();
}
