#include "recorder/outside.h"

#include <dirent.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <time.h>
#include <unistd.h>

#include "recorder/proc.h"
#include "recorder/task.h"

/* Reading every process's mappings is slow, so it may take only this share of the time. */
enum { SCAN_SHARE = 20, SETTLED_SECONDS = 3600 };

struct watch {
    int number;
    uint64_t object_id;
};

static int notifications = -1;
static VECTOR(struct watch) watches;

static void warn_about(const struct object *object, const char *what)
{
    warn("%s is mapped by the program and %s outside the recording\n"
         "what that process writes is not captured, so the replay may stop with a divergence;\n"
         "record both processes under one command",
         object->name, what);
}

static void scan_process(pid_t pid)
{
    const proc_mapping_vector *mappings = proc_mappings(pid);
    vector_each (mapping, *mappings) {
        if (!(mapping->access & ACCESS_SHARED) || !(mapping->access & ACCESS_WRITE))
            continue;
        const struct object *object = strncmp(mapping->name, "/SYSV", 5)
                                          ? object_find(mapping->device, mapping->inode)
                                          : object_find_segment(mapping->inode);
        /* A child that is being forked is ours, though we have not heard of it yet. */
        if (object && object->reachable_from_outside &&
            proc_keyed_number(proc_path(pid, "status"), "\nTracerPid:", 10) != (uint64_t)getpid())
            warn_about(object, "can be written by a process");
    }
}

static void scan_processes(void)
{
    static uint64_t spent, first_scan;
    uint64_t start = nanoseconds_now();
    first_scan = first_scan ? first_scan : start;
    const uint64_t allowance = 100000000;
    DIR *directory =
        spent < allowance + (start - first_scan) / SCAN_SHARE ? opendir("/proc") : NULL;
    if (!directory)
        return;
    for (const struct dirent *entry; (entry = readdir(directory));) {
        pid_t pid = strtol(entry->d_name, NULL, 10);
        if (pid > 0 && !task_find(pid))
            scan_process(pid);
    }
    closedir(directory);
    spent += nanoseconds_now() - start;
}

/* The program's own stores change such a file's time, so only inotify can tell of other writes. */
static void watch_for_writes(const struct object *object)
{
    if (notifications < 0)
        notifications = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    int number = inotify_add_watch(notifications, proc_path(getpid(), "fd/%d", object->descriptor),
                                   IN_MODIFY);
    if (number >= 0)
        vector_push(watches, (struct watch){number, object->id});
}

void outside_watch(struct object *object, bool writable)
{
    /* Caches of the C library are mapped shared by every program, and never written. */
    bool settled =
        object->descriptor >= 0 && time(NULL) - object->modified.tv_sec > SETTLED_SECONDS;
    if (object->reachable_from_outside || (settled && !writable))
        return;
    object->reachable_from_outside = true;
    struct stat status;
    bool named = object->descriptor < 0 || (!fstat(object->descriptor, &status) && status.st_nlink);
    if (named && object->descriptor >= 0)
        watch_for_writes(object);
    scan_processes();
}

void outside_check_file(const struct object *object)
{
    struct stat now;
    if (object->descriptor < 0 || fstat(object->descriptor, &now))
        return;
    bool touched = !same_time(now.st_mtim, object->modified);
    if ((uint64_t)now.st_size != object->size || (touched && !object->mapped_for_writing))
        warn_about(object, "was changed by a process");
}

static void drain_notifications(bool foreign)
{
    struct inotify_event event;
    while (notifications >= 0 && read(notifications, &event, sizeof event) == sizeof event) {
        for (size_t i = 0; foreign && event.mask & IN_MODIFY && i < watches.count; i++)
            vector_each (object, objects)
                if (watches.items[i].number == event.wd &&
                    watches.items[i].object_id == (*object)->id)
                    warn_about(*object, "was changed by a process");
    }
}

void outside_check_writes(void)
{
    drain_notifications(true);
}

void outside_forget_own_write(void)
{
    drain_notifications(false);
}

void outside_check_last_time(const struct object *object)
{
    outside_check_file(object);
    if (!object->reachable_from_outside)
        return;
    outside_check_writes();
    scan_processes();
    for (size_t i = watches.count; i-- > 0;) {
        if (watches.items[i].object_id == object->id) {
            inotify_rm_watch(notifications, watches.items[i].number);
            vector_remove(watches, i, 1);
        }
    }
}

void outside_check_all(void)
{
    bool any_reachable = false;
    outside_check_writes();
    vector_each (object, objects) {
        if ((*object)->holders) {
            outside_check_file(*object);
            any_reachable |= (*object)->reachable_from_outside;
        }
    }
    if (any_reachable)
        scan_processes();
}
