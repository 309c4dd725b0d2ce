// Code is replaced in writable pages, across a page boundary, and behind a direct jump.
#include "jit.h"

int main(void)
{
    char *code = map_code(3 * PAGE), *straddling = code + 2 * PAGE - 3;
    code[0] = '\xe9';
    memcpy(code + 1, &(int){straddling - (code + 5)}, sizeof(int));
    for (int i = 0; i < 100; i++) {
        emit_function(straddling, i << 24);
        CHECK(call(code) == i << 24 && call(code) == i << 24);
    }

    // The jump stays in a page that cannot change; only its target does.
    MUST(mprotect(code, PAGE, PROT_READ | PROT_EXEC));
    for (int i = 0; i < 20; i++) {
        MUST(mprotect(code + PAGE, 2 * PAGE, READ_WRITE));
        emit_function(straddling, i);
        MUST(mprotect(code + PAGE, 2 * PAGE, PROT_READ | PROT_EXEC));
        CHECK(call(code) == i);
    }
    return ok();
}
