/*
 * Steps: what a pinball says about one thread. The runtime and the recorder write them and the
 * sandbox applies them. docs/format.md is the specification; pinballs/steps.py is the twin.
 */
#pragma once

#include "runtime/pack.h"
#include "x86/decode.h"

enum step {
    STEP_RUN,
    STEP_REGISTERS,
    STEP_WRITE,
    STEP_VECTOR_STATE,
    STEP_RESULT,
    STEP_PRINT,
    STEP_KIND_COUNT,
};

/* Why a thread stopped running. Those up to STOP_FAULT appear in a pinball. */
enum stop {
    STOP_COUNT,       /* it ran the instructions that it was asked to */
    STOP_SYSCALL,     /* before `syscall` */
    STOP_INPUT,       /* before an instruction whose result is logged */
    STOP_FAULT,       /* at an instruction that faulted */
    STOP_UNRUNNABLE,  /* before something that will fault, and that the cache cannot run */
    STOP_UNSUPPORTED, /* before an X86_UNSUPPORTED instruction */
    STOP_PAUSE,       /* after `pause` */
    STOP_PROBE,       /* for the reasons in `hits` (probes.h), or for an aim (aim.h) */
};

/* The access to a mapping. The first three are those of mmap. */
enum access {
    ACCESS_READ = 1,
    ACCESS_WRITE = 2,
    ACCESS_EXECUTE = 4,
    ACCESS_SHARED = 8,
    ACCESS_VOLATILE = 16, /* private, but the object under it may change */
};

enum { RIP = 16, RFLAGS, FS_BASE, GS_BASE, REGISTER_COUNT };

enum {
    FLAG_ALIGNMENT_CHECK = 1 << 18,
    FLAGS_ARITHMETIC = 0x8d5,
    FLAGS_INITIAL = 0x202,
};

struct registers {
    uint64_t of[REGISTER_COUNT];
};

static const uint8_t syscall_argument_registers[6] = {RDI, RSI, RDX, R10, R8, R9};

/* Flags stay out: dead and undefined ones differ harmlessly between two runs. */
static inline uint32_t registers_checksum(const struct registers *registers)
{
    uint64_t sum = 0;
    for (unsigned i = 0; i <= RIP; i++) {
        sum = (sum ^ registers->of[i]) * 0x9e3779b97f4a7c15;
        sum ^= sum >> 32;
    }
    return sum;
}

/* Retires the instruction of `length` bytes before which a thread made a `stop`. */
static inline void registers_retire(struct registers *registers, enum stop stop, unsigned length)
{
    registers->of[RIP] += length;
    if (stop == STOP_SYSCALL) {
        registers->of[RCX] = registers->of[RIP];
        registers->of[R11] = registers->of[RFLAGS] & ~FLAGS_ARITHMETIC;
    }
}

/* Room for any step but for the bytes that it carries. */
enum { STEP_MAX_SIZE = 8 + REGISTER_COUNT * (1 + PACKED_NUMBER_MAX) };

/* `registers` is NULL if they are not known. */
static inline void pack_run(struct packer *out, uint64_t instructions, enum stop stop,
                            const struct registers *registers)
{
    pack_array(out, 4);
    pack_unsigned(out, STEP_RUN);
    pack_unsigned(out, instructions);
    pack_unsigned(out, stop);
    if (registers)
        pack_unsigned(out, registers_checksum(registers));
    else
        pack_nil(out);
}

/* `chosen` has a bit for each register to set. */
static inline void pack_registers(struct packer *out, const struct registers *registers,
                                  uint32_t chosen)
{
    size_t count = 0;
    for (unsigned i = 0; i < REGISTER_COUNT; i++)
        count += chosen >> i & 1;
    pack_array(out, 1 + 2 * count);
    pack_unsigned(out, STEP_REGISTERS);
    for (unsigned i = 0; i < REGISTER_COUNT; i++) {
        if (chosen >> i & 1) {
            pack_unsigned(out, i);
            pack_unsigned(out, registers->of[i]);
        }
    }
}

/* Follows the run that ends at `syscall`. The flags in r11 may be undefined ones, so are logged. */
static inline void pack_flags_of_syscall(struct packer *out, struct registers *registers)
{
    if (registers->of[R11] == registers->of[RFLAGS])
        return;
    registers->of[R11] = registers->of[RFLAGS];
    pack_registers(out, registers, 1 << R11);
}

static inline void pack_write(struct packer *out, uint64_t address, const void *bytes, size_t size)
{
    pack_array(out, 3);
    pack_unsigned(out, STEP_WRITE);
    pack_unsigned(out, address);
    pack_binary(out, bytes, size);
}

static inline void pack_result(struct packer *out, uint64_t number, int64_t result)
{
    pack_array(out, 3);
    pack_unsigned(out, STEP_RESULT);
    pack_unsigned(out, number);
    pack_signed(out, result);
}
