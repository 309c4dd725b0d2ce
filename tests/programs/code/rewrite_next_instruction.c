// A store changes the very next instruction, inside one basic block.
#include "jit.h"

int main(void)
{
    static const char routine[] = "\x40\x88\x3d\x01\x00\x00\x00" // mov [rip + 1], dil
                                  "\xb8\x00\x00\x00\x00"         // mov eax, 0
                                  "\xc3";                        // ret
    int (*patch_and_return)(int) = memcpy(map_code(PAGE), routine, sizeof routine);
    for (int i = 0; i < 200; i++)
        CHECK(patch_and_return(i) == i);
    return ok();
}
