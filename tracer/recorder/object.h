/*
 * Memory objects: the files and shared segments that mappings name. A replay has one copy of each,
 * so writes through a shared mapping need no logging; every other change to one does.
 */
#pragma once

#include <sys/stat.h>

#include "recorder/base.h"

struct task;

struct object {
    uint64_t id, size;
    char *name;
    int descriptor; /* -1 unless it is a file */
    dev_t device;
    ino_t inode;
    struct timespec modified, changed;
    size_t holders;              /* mappings */
    VECTOR(struct range) stored; /* what the pinball has of a file, in order */
    bool is_image;               /* an ELF file, stored whole for its symbols */
    bool is_segment;             /* of System V; `inode` is its id */
    bool changes;                /* it has been written, or can be at any time */
    bool mapped_for_writing;
    bool reachable_from_outside; /* mapped shared, and has a name or a key */
};

typedef VECTOR(struct object *) object_vector;
extern object_vector objects;

/* Zeros, until `object_write` says otherwise. */
struct object *object_create(const char *name, uint64_t size);
/* Takes over the descriptor. */
struct object *object_for_file(int descriptor, const char *name);
struct object *object_find(dev_t device, ino_t inode);
struct object *object_find_segment(ino_t id);

/* Both accept NULL. */
void object_hold(struct object *object);
void object_release(struct object *object);
/* Forgets objects that nothing maps, but for files that may well be mapped again. */
void objects_collect(void);

/* Makes sure that the pinball has this part of a file. */
void object_store(struct object *object, uint64_t start, uint64_t end);
/* After a system call has changed the file's size, or this part of it. */
void object_refresh(struct object *object, uint64_t start, uint64_t end);
/* Logs what a part holds now, whether it is a file or is mapped by some process. */
void object_snapshot(struct object *object, uint64_t start, uint64_t end);
/* Logs, as a part of the object that is zero so far, what the task's memory holds. */
void object_fill_from(struct object *object, uint64_t offset, const struct task *task,
                      struct range memory);
