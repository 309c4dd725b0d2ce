// A fault on fetching an instruction is reported at that instruction.
#include "faults.h"
#include "jit.h"

static void check_fetch_fails(char *entry, char *pc, char *address, int code)
{
    CHECK(signal_from(execute, entry) == SIGSEGV);
    CHECK(fault.pc == pc && fault.address == address && fault.code == code);
}

int main(void)
{
    check_fetch_fails(NULL, NULL, NULL, SEGV_MAPERR);
    char *code = map_code(PAGE), *end = code + PAGE;
    emit_function(code, 1);
    CHECK(call(code) == 1);
    MUST(mprotect(code, PAGE, READ_WRITE));
    check_fetch_fails(code, code, code, SEGV_ACCERR);
    MUST(mprotect(code, PAGE, READ_WRITE | PROT_EXEC));

    // Code that ends exactly at a hole, runs into it, or has half an instruction in it.
    emit_function(end - FUNCTION_SIZE, 2);
    CHECK(call(end - FUNCTION_SIZE) == 2);
    memset(end - 8, 0x90, 8);
    check_fetch_fails(end - 8, end, end, SEGV_MAPERR);
    end[-2] = '\xb8';
    check_fetch_fails(end - 8, end - 2, end, SEGV_MAPERR);

    MUST(munmap(code, PAGE));
    check_fetch_fails(code, code, code, SEGV_MAPERR);
    CHECK(signal_from(execute, (void *)(1UL << 62)) == SIGSEGV && fault.code == SI_KERNEL);
    return ok();
}
