// So many versions of a function that the code cache fills up and starts again.
#include "check.h"

int main(void)
{
    enum { VERSIONS = 700000, MOV_EAX = 0xb8, RET = 0xc3 };
    unsigned char *code = (unsigned char *)map_anonymous(PAGE, MAP_PRIVATE);
    MUST(mprotect(code, PAGE, READ_WRITE | PROT_EXEC));
    code[0] = MOV_EAX;
    code[5] = RET;
    for (int version = 0; version < VERSIONS; version++) {
        memcpy(code + 1, &version, sizeof version);
        __asm__ volatile("" : : : "memory");
        CHECK(((int (*)(void))code)() == version);
    }
    return ok();
}
