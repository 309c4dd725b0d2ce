#include "runtime/support.h"

extern const Elf64_Rela relocations_start[] __attribute__((visibility("hidden")));
extern const Elf64_Rela relocations_end[] __attribute__((visibility("hidden")));

void *memcpy(void *to, const void *from, size_t size)
{
    void *cursor = to;
    __asm__ volatile("rep movsb" : "+D"(cursor), "+S"(from), "+c"(size) : : "memory");
    return to;
}

void *memmove(void *to, const void *from, size_t size)
{
    if ((uintptr_t)to - (uintptr_t)from >= size)
        return memcpy(to, from, size);
    while (size--)
        ((volatile char *)to)[size] = ((const char *)from)[size];
    return to;
}

void *memset(void *to, int byte, size_t size)
{
    void *cursor = to;
    __asm__ volatile("rep stosb" : "+D"(cursor), "+c"(size) : "a"(byte) : "memory");
    return to;
}

void image_relocate(char *base)
{
    for (const Elf64_Rela *entry = relocations_start; entry != relocations_end; entry++) {
        REQUIRE(entry->r_info == R_X86_64_RELATIVE);
        *(char **)(base + entry->r_offset) = base + entry->r_addend;
    }
}
