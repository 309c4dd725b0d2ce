// Code that the program itself may be unable to read.
#include "jit.h"

int main(void)
{
    char *code = map_code(PAGE);
    emit_function(code, 7);
    MUST(mprotect(code, PAGE, PROT_EXEC));
    CHECK(call(code) == 7);
    return ok();
}
