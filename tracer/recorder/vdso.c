#include "recorder/vdso.h"

#include "recorder/syscalls/numbers.h"
#include "recorder/tracee.h"

enum { REFUSE = -1 };

static const struct {
    const char *name;
    int number;
} functions[] = {
    {"__vdso_clock_gettime", __NR_clock_gettime},
    {"__vdso_clock_getres", __NR_clock_getres},
    {"__vdso_gettimeofday", __NR_gettimeofday},
    {"__vdso_time", __NR_time},
    {"__vdso_getcpu", __NR_getcpu},
    {"__vdso_getrandom", REFUSE}, /* the C library then makes the system call itself */
};

/* Functions are aligned to 16 bytes, so even the shortest has room for one of these. */
struct syscall_stub {
    uint8_t mov_eax;
    int32_t number;
    uint8_t syscall[2], ret;
} __attribute__((packed));

struct refusal_stub {
    uint8_t mov_rax[3];
    int32_t result;
    uint8_t ret;
} __attribute__((packed));

static void patch_function(struct task *task, uint64_t address, int number)
{
    const struct syscall_stub call = {0xb8, number, {0x0f, 0x05}, 0xc3};
    const struct refusal_stub refusal = {{0x48, 0xc7, 0xc0}, -ENOSYS, 0xc3};
    if (number == REFUSE)
        tracee_force_write(task, address, &refusal, sizeof refusal);
    else
        tracee_force_write(task, address, &call, sizeof call);
}

void vdso_patch(struct task *task, uint64_t start, uint64_t end)
{
    static byte_vector copy;
    vector_reserve(copy, end - start);
    tracee_must_read(task, start, copy.items, end - start);
    const Elf64_Ehdr *header = (const void *)copy.items;
    const Elf64_Shdr *sections = (const void *)(copy.items + header->e_shoff);
    for (const Elf64_Shdr *section = sections; section < sections + header->e_shnum; section++) {
        if (section->sh_type != SHT_DYNSYM)
            continue;
        const Elf64_Sym *symbols = (const void *)(copy.items + section->sh_offset);
        const char *names = (const char *)copy.items + sections[section->sh_link].sh_offset;
        for (size_t i = 0; i < section->sh_size / sizeof *symbols; i++)
            for (size_t j = 0; j < COUNT_OF(functions); j++)
                if (!strcmp(names + symbols[i].st_name, functions[j].name))
                    patch_function(task, start + symbols[i].st_value, functions[j].number);
    }
}
