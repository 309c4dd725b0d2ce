#include "recorder/object.h"

#include <unistd.h>

#include "recorder/groups.h"
#include "recorder/log.h"
#include "recorder/outside.h"
#include "recorder/tracee.h"

/* Each costs the recorder a descriptor, and the replay a copy in memory. */
enum { MAX_IDLE_FILES = 256 };

object_vector objects;
static bool some_released;
static uint8_t piece[MAX_PIECE];

struct object *object_create(const char *name, uint64_t size)
{
    static uint64_t last_id;
    struct object *object = allocate(sizeof *object);
    *object = (struct object){.id = ++last_id, .size = size, .descriptor = -1};
    object->name = memcpy(allocate(strlen(name) + 1), name, strlen(name));
    vector_push(objects, object);
    LOG_RECORD(RECORD_OBJECT, NUMBER(object->id), NUMBER(size), TEXT(name));
    some_released = true;
    return object;
}

static void destroy(struct object *object)
{
    LOG_RECORD(RECORD_OBJECT_END, NUMBER(object->id));
    vector_drop(objects, object);
    if (object->descriptor >= 0)
        close(object->descriptor);
    free(object->stored.items);
    free(object->name);
    free(object);
}

struct object *object_find(dev_t device, ino_t inode)
{
    vector_each (object, objects)
        if ((*object)->descriptor >= 0 && (*object)->inode == inode && (*object)->device == device)
            return *object;
    return NULL;
}

struct object *object_find_segment(ino_t id)
{
    vector_each (object, objects)
        if ((*object)->is_segment && (*object)->inode == id && (*object)->holders)
            return *object;
    return NULL;
}

static bool is_as_stored(const struct object *object, const struct stat *now)
{
    return !object->changes && object->size == (uint64_t)now->st_size &&
           same_time(object->modified, now->st_mtim) && same_time(object->changed, now->st_ctim);
}

struct object *object_for_file(int descriptor, const char *name)
{
    struct stat status;
    if (fstat(descriptor, &status))
        fail("cannot examine the mapped file %s: %s", name, strerror(errno));
    struct object *object = object_find(status.st_dev, status.st_ino);
    if (object && (object->holders || is_as_stored(object, &status))) {
        close(descriptor);
        outside_check_file(object);
        return object;
    }
    if (object)
        destroy(object);
    object = object_create(name, status.st_size);
    object->descriptor = descriptor;
    object->device = status.st_dev;
    object->inode = status.st_ino;
    object->modified = status.st_mtim;
    object->changed = status.st_ctim;
    Elf64_Ehdr header;
    object->is_image = pread(descriptor, &header, sizeof header, 0) == sizeof header &&
                       !memcmp(header.e_ident, ELFMAG, SELFMAG) &&
                       (header.e_type == ET_EXEC || header.e_type == ET_DYN);
    return object;
}

void object_hold(struct object *object)
{
    if (object)
        object->holders++;
}

void object_release(struct object *object)
{
    if (object && --object->holders == 0) {
        some_released = true;
        outside_check_last_time(object);
    }
}

void objects_collect(void)
{
    size_t idle_files = 0;
    for (size_t i = objects.count; some_released && i-- > 0;) {
        struct object *object = objects.items[i];
        if (!object->holders &&
            (object->descriptor < 0 || object->changes || ++idle_files > MAX_IDLE_FILES))
            destroy(object);
    }
    some_released = false;
}

static void log_piece(const struct object *object, uint64_t offset, const uint8_t *bytes,
                      size_t size)
{
    LOG_RECORD(RECORD_OBJECT_WRITE, NUMBER(object->id), NUMBER(offset), BYTES(bytes, size));
}

static bool all_zero(const uint8_t *bytes, size_t size)
{
    return !size || (!bytes[0] && !memcmp(bytes, bytes + 1, size - 1));
}

/* The replay's copy of the range must be zero, for holes are skipped. */
static void copy_file(const struct object *object, uint64_t at, uint64_t end)
{
    for (end = lesser(end, object->size); at < end;) {
        off_t data = lseek(object->descriptor, at, SEEK_DATA);
        if (data < 0 && errno == ENXIO)
            return;
        at = data < 0 ? at : (uint64_t)data;
        ssize_t got =
            at < end ? pread(object->descriptor, piece, lesser(end - at, sizeof piece), at) : 0;
        if (got < 0 && errno == EINTR)
            continue;
        if (got < 0)
            fail("cannot read the mapped file %s: %s", object->name, strerror(errno));
        if (got == 0)
            return;
        if (!all_zero(piece, got))
            log_piece(object, at, piece, got);
        at += got;
    }
}

void object_store(struct object *object, uint64_t start, uint64_t end)
{
    if (object->descriptor < 0)
        return;
    if (object->is_image) {
        start = 0;
        end = greater(end, object->size);
    }
    struct range whole = {start, end};
    size_t first = 0, last;
    while (first < object->stored.count && object->stored.items[first].end < start)
        first++;
    for (last = first; last < object->stored.count && object->stored.items[last].start <= end;
         last++) {
        struct range have = object->stored.items[last];
        copy_file(object, start, have.start);
        start = greater(start, have.end);
        whole = (struct range){lesser(whole.start, have.start), greater(whole.end, have.end)};
    }
    copy_file(object, start, end);
    vector_remove(object->stored, first, last - first);
    vector_insert(object->stored, first, whole);
}

static void log_zero(const struct object *object, uint64_t start, uint64_t end)
{
    LOG_RECORD(RECORD_OBJECT_ZERO, NUMBER(object->id), NUMBER(start), NUMBER(end - start));
}

static void store_again(const struct object *object, uint64_t start, uint64_t end)
{
    vector_each (have, object->stored) {
        uint64_t from = greater(start, have->start),
                 to = lesser(lesser(end, have->end), object->size);
        if (from >= to)
            continue;
        if (to - from <= sizeof piece &&
            pread(object->descriptor, piece, to - from, from) == (ssize_t)(to - from)) {
            log_piece(object, from, piece, to - from);
        } else {
            log_zero(object, from, to);
            copy_file(object, from, to);
        }
    }
}

void object_refresh(struct object *object, uint64_t start, uint64_t end)
{
    struct stat now;
    uint64_t old_size = object->size;
    bool is_file = object->descriptor >= 0 && fstat(object->descriptor, &now) == 0;
    if (is_file && start >= end && (uint64_t)now.st_size == old_size &&
        same_time(now.st_mtim, object->modified))
        return;
    groups_require_stillness(object);
    spaces_distrust_code_of(object);
    some_released |= !object->holders;
    if (!object->holders)
        return;
    if (!is_file) {
        log_zero(object, start, end); /* only MADV_REMOVE changes a segment */
        return;
    }
    object->size = now.st_size;
    object->modified = now.st_mtim;
    if (object->size != old_size)
        LOG_RECORD(RECORD_OBJECT_RESIZE, NUMBER(object->id), NUMBER(object->size));
    store_again(object, start, lesser(end, old_size));
    vector_each (have, object->stored)
        copy_file(object, greater(old_size, have->start), have->end);
    outside_forget_own_write();
}

void object_fill_from(struct object *object, uint64_t offset, const struct task *task,
                      struct range memory)
{
    enum { GRAIN = 16 * PAGE_BYTES };
    for (size_t got = 1; memory.start < memory.end && got; memory.start += got, offset += got) {
        got = tracee_force_read(task, memory.start, piece,
                                lesser(memory.end - memory.start, sizeof piece));
        for (size_t at = 0; at < got; at += GRAIN)
            if (!all_zero(piece + at, lesser(got - at, GRAIN)))
                log_piece(object, offset + at, piece + at, lesser(got - at, GRAIN));
    }
}

void object_snapshot(struct object *object, uint64_t start, uint64_t end)
{
    if (object->descriptor >= 0) {
        store_again(object, start, end);
        return;
    }
    vector_each (task, tasks) {
        if (task_in_space(space_of(*task)) != *task)
            continue;
        vector_each (mapping, space_of(*task)->mappings) {
            uint64_t from = greater(start, mapping->offset);
            uint64_t to = lesser(lesser(end, object->size),
                                 mapping->offset + (mapping->end - mapping->start));
            uint64_t address = mapping->start + (from - mapping->offset);
            uint8_t probe;
            if (mapping->object != object || from >= to ||
                !tracee_force_read(*task, address, &probe, 1))
                continue;
            log_zero(object, from, to);
            object_fill_from(object, from, *task, (struct range){address, address + (to - from)});
            if (from == start && to == lesser(end, object->size))
                return;
        }
    }
}
