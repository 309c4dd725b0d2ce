// A write to a file that is a write to memory, code included.
#include "jit.h"

int main(void)
{
    int memory = MUST(open("/proc/self/mem", O_RDWR));
    char *target = guarded(8), *copy = guarded(8);
    CHECK(pwrite(memory, "pwri", 4, (off_t)target) == 4);
    MUST(lseek(memory, (off_t)target + 4, SEEK_SET));
    put(MUST(dup(memory)), "tten");
    CHECK(holds(target, "pwritten"));
    CHECK(pread(memory, copy, 8, (off_t)target) == 8 && holds(copy, "pwritten"));

    char *code = map_code(PAGE);
    emit_function(code, 1);
    MUST(mprotect(code, PAGE, PROT_READ | PROT_EXEC));
    CHECK(call(code) == 1);
    // Hardened kernels do not let such a write override the protection.
    if (pwrite(memory, "\2", 1, (off_t)code + 1) == 1)
        CHECK(call(code) == 2);
    else
        CHECK(errno == EIO);
    return ok();
}
