// Code on the stack, next to data that changes all the time.
// flags: -Wl,-z,execstack
#include "jit.h"

int main(void)
{
    char code[FUNCTION_SIZE];
    for (int i = 0; i < 100; i++) {
        emit_function(code, i);
        CHECK(call(code) == i);
    }
    return ok();
}
