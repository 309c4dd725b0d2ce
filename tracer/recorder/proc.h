/* Readers of /proc. Each gives an empty answer for a thread that is gone. */
#pragma once

#include <sys/stat.h>
#include <sys/types.h>

#include "recorder/base.h"

/* These return a buffer that the next call of the same function overwrites. */
const char *proc_path(pid_t tid, const char *format, ...) __attribute__((format(printf, 2, 3)));
const char *proc_link(const char *path);
/* The contents end with a zero byte, which is not counted. */
const byte_vector *proc_read(const char *path);

/* R, S, D, t, Z and so on; 0 if the thread is gone. */
char proc_state(pid_t tid);
/* A field of `stat`, numbered as in proc(5). */
uint64_t proc_stat_field(pid_t tid, int number);
/* The number after `key` in a file of "key: value" lines. */
uint64_t proc_keyed_number(const char *path, const char *key, int base);

/* False if the descriptor is not open. */
bool proc_stat_descriptor(pid_t tid, int descriptor, struct stat *out);
/* A duplicate of a process's descriptor, or -1. */
int proc_borrow_descriptor(pid_t pid, int descriptor);

struct proc_mapping {
    uint64_t start, end, offset;
    dev_t device;
    ino_t inode;
    unsigned access; /* enum access */
    const char *name;
};

typedef VECTOR(struct proc_mapping) proc_mapping_vector;

/* Valid until the next call. */
const proc_mapping_vector *proc_mappings(pid_t tid);
