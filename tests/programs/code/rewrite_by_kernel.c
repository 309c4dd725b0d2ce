// Code is replaced by read, mmap, mremap and madvise.
#include "jit.h"

int main(void)
{
    char *code = map_code(PAGE), function[FUNCTION_SIZE];
    struct channel pipe = make_pipe();
    for (int i = 0; i < 5; i++) {
        emit_function(function, i);
        CHECK(write(pipe.writer, function, sizeof function) == sizeof function);
        CHECK(read(pipe.reader, code, sizeof function) == sizeof function && call(code) == i);
    }

    int fd = MUST(memfd_create("code", 0));
    emit_function(function, 10);
    CHECK(write(fd, function, sizeof function) == sizeof function);
    MUST(mmap(code, PAGE, READ_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, fd, 0));
    CHECK(call(code) == 10);
    emit_function(code, 11);
    MUST(mprotect(code, PAGE, PROT_READ | PROT_EXEC));
    CHECK(call(code) == 11);
    MUST(madvise(code, PAGE, MADV_DONTNEED));
    CHECK(call(code) == 10);

    char *other = map_code(PAGE);
    emit_function(other, 12);
    MUST(mprotect(other, PAGE, PROT_READ | PROT_EXEC));
    MUST(mremap(other, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, code));
    CHECK(call(code) == 12);
    return ok();
}
