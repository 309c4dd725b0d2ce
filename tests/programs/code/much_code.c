// Many distinct blocks, enough to collide in any table of branch targets.
#include "jit.h"

#define FUNCTIONS 100000
#define STRIDE 64

int main(void)
{
    char *code = map_code(FUNCTIONS * STRIDE);
    for (int i = 0; i < FUNCTIONS; i++)
        emit_function(code + i * STRIDE, i);
    MUST(mprotect(code, FUNCTIONS * STRIDE, PROT_READ | PROT_EXEC));
    for (int i = 0; i < 2 * FUNCTIONS; i++)
        CHECK(call(code + i % FUNCTIONS * STRIDE) == i % FUNCTIONS);
    return ok();
}
