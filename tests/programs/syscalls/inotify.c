// Events about the program's own folder.
#include "check.h"

#include <sys/inotify.h>

int main(void)
{
    int watcher = MUST(inotify_init1(IN_CLOEXEC));
    int watch = MUST(inotify_add_watch(watcher, ".", IN_CREATE));
    make_file("new", "");
    struct inotify_event *event = guarded(256);
    CHECK(read(watcher, event, 256) > 0 && event->wd == watch && strcmp(event->name, "new") == 0);
    MUST(inotify_rm_watch(watcher, watch));
    event = guarded(256);
    CHECK(read(watcher, event, 256) == sizeof *event && event->mask == IN_IGNORED);
    return ok();
}
