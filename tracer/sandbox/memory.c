/* Operations on the program's mappings. Its pages are never executable: only the cache is. */
#include <errno.h>
#include <sys/mman.h>

#include "runtime/code_map.h"
#include "sandbox/apply.h"
#include "sandbox/system.h"

struct range {
    uint64_t start, size;
};

bool memory_is_outside_runtime(uint64_t address, uint64_t size)
{
    uint64_t base = (uintptr_t)image_start;
    return address + size >= address && (address + size <= base || address >= base + RUNTIME_SIZE);
}

static struct range unpack_range(struct unpacker *in)
{
    struct range range;
    range.start = unpack_number(in);
    range.size = unpack_number(in);
    in->bad |= (range.start | range.size) % PAGE_BYTES != 0 ||
               !memory_is_outside_runtime(range.start, range.size);
    return range;
}

static int protection_of(unsigned access)
{
    return (access & (ACCESS_READ | ACCESS_EXECUTE) ? PROT_READ : 0) |
           (access & ACCESS_WRITE ? PROT_WRITE : 0);
}

static enum status status_of(long result)
{
    return result < 0 ? with_detail(STATUS_REFUSED, -result) : STATUS_DONE;
}

enum status memory_map(struct unpacker *in)
{
    struct range range = unpack_range(in);
    unsigned access = unpack_number(in);
    bool anonymous = unpack_nil(in);
    size_t number = anonymous ? 0 : unpack_number(in);
    uint64_t offset = unpack_number(in);
    if (in->bad || (!anonymous && number >= descriptor_count))
        return STATUS_MALFORMED;
    int flags = MAP_FIXED | MAP_NORESERVE | (access & ACCESS_SHARED ? MAP_SHARED : MAP_PRIVATE) |
                (anonymous ? MAP_ANONYMOUS : 0);
    code_map_set(range.start, range.start + range.size, code_kind_of(access, !anonymous));
    return status_of(system_call(__NR_mmap, range.start, range.size, protection_of(access), flags,
                                 anonymous ? -1 : descriptors[number], offset));
}

enum status memory_unmap(struct unpacker *in)
{
    struct range range = unpack_range(in);
    if (in->bad)
        return STATUS_MALFORMED;
    code_map_set(range.start, range.start + range.size, CODE_NONE);
    return status_of(system_call(__NR_munmap, range.start, range.size, 0, 0, 0, 0));
}

enum status memory_protect(struct unpacker *in)
{
    struct range range = unpack_range(in);
    unsigned access = unpack_number(in);
    if (in->bad)
        return STATUS_MALFORMED;
    code_map_set(range.start, range.start + range.size, code_kind_of(access, false));
    return status_of(
        system_call(__NR_mprotect, range.start, range.size, protection_of(access), 0, 0, 0));
}

/* mremap moves one of the kernel's mappings at a time, and these need not be the recorded ones. */
static long move_in_pieces(uint64_t from, uint64_t size, uint64_t to)
{
    long result = system_call(__NR_mremap, from, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, to, 0);
    if (result != -EFAULT || size == PAGE_BYTES)
        return result;
    uint64_t half = page_down(size / 2);
    result = move_in_pieces(from, half, to);
    return result < 0 ? result : move_in_pieces(from + half, size - half, to + half);
}

enum status memory_move(struct unpacker *in)
{
    struct range range = unpack_range(in);
    unsigned access = unpack_number(in);
    uint64_t to = unpack_number(in);
    if (in->bad || !memory_is_outside_runtime(to, range.size))
        return STATUS_MALFORMED;
    code_map_set(range.start, range.start + range.size, CODE_NONE);
    code_map_set(to, to + range.size, code_kind_of(access, false));
    return status_of(move_in_pieces(range.start, range.size, to));
}

enum status memory_discard(struct unpacker *in)
{
    struct range range = unpack_range(in);
    if (in->bad)
        return STATUS_MALFORMED;
    return status_of(system_call(__NR_madvise, range.start, range.size, MADV_DONTNEED, 0, 0, 0));
}
