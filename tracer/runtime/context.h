/*
 * The contract between the recorder and the runtime that it puts into each recorded process.
 *
 * The recorder fills in the mailbox and resumes a thread at `resume`. The runtime runs it, writes
 * the outcome to the mailbox, and makes the system call just before `resume`, which stops the
 * thread. After STOP_SYSCALL that is the program's own call; otherwise it is TRAP_ONLY. The runtime
 * keeps nothing on its stack in between, so any thread of the process can be the next to resume.
 */
#pragma once

#include <asm/unistd.h>

#include "runtime/aim.h"
#include "runtime/code_map.h"
#include "runtime/gates.h"

/* At the start of the image: offsets from there. */
struct runtime_header {
    uint32_t context, resume, fault_entry, faulting_code, untraced_return, code_end;
};

enum {
    TRAP_ONLY = __NR_getpid, /* harmless, and no container forbids it */
    SYSCALL_LENGTH = 2,
    SYSCALL_TABLE_SIZE = 512,
    MAX_CODE_CHANGES = 4096,
    LOG_SIZE = 1 << 20,
};

struct mailbox {
    struct registers guest; /* the bases of FS and GS mean nothing here */
    uint64_t instructions;  /* since the thread's last logged step; kept fresh while it runs */
    uint64_t limit;         /* of `instructions` */
    struct aim aim;
    /* Written with one store, so that it is right whenever the process is killed. */
    union log_mark {
        struct {
            uint32_t size, instructions;
        };
        uint64_t both;
    } logged;
    uint32_t code_change_count;
    /* If a container's own seccomp filter failed the program's call unseen: its result. */
    int32_t rejection;
    bool unread;        /* the runtime has not yet started on this mailbox */
    bool attention;     /* set while the thread runs: stop soon */
    bool yield_at_spin; /* whether another thread could use the time */
    uint8_t stop;       /* enum stop */
    uint8_t length;     /* of the instruction before which it stopped */
    bool midway;        /* whether the instruction that cannot go on may have done some work */
    struct clearance clearance;
};

/* The bits of one CPUID register that the program may see. */
struct cpuid_mask {
    uint32_t leaf, subleaf, reg, visible;
};

enum { ANY_SUBLEAF = -1, CPUID_EAX = 0, CPUID_EBX, CPUID_ECX, CPUID_EDX };

struct settings {
    uint32_t xcr0, xsave_size, cpuid_mask_count;
    struct cpuid_mask cpuid_masks[24];
    struct buffered_call buffered_calls[SYSCALL_TABLE_SIZE];
};

struct code_change {
    uint64_t start, end;
    enum code_kind kind;
};

struct context {
    struct mailbox mailbox;
    struct settings settings;
    struct code_change code_changes[MAX_CODE_CHANGES];
    uint8_t log[LOG_SIZE]; /* steps */
};
