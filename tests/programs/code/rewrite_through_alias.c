// The executable mapping is never writable, yet its code changes.
#include "jit.h"

int main(void)
{
    int fd = MUST(memfd_create("code", 0));
    MUST(ftruncate(fd, PAGE));
    char *shared = MUST(mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_SHARED, fd, 0));
    char *private = MUST(mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0));
    char function[FUNCTION_SIZE];
    for (int i = 0; i < 5; i++) {
        emit_function(function, i);
        CHECK(pwrite(fd, function, sizeof function, 0) == sizeof function);
        CHECK(call(shared) == i && call(private) == i);
    }

    // The writable mapping comes only after the code has run.
    char *writable = map_file(fd, PAGE, MAP_SHARED);
    for (int i = 100; i < 200; i++) {
        emit_function(writable, i);
        CHECK(call(shared) == i && call(private) == i);
    }
    return ok();
}
