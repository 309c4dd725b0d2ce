// posix_spawn, system and popen. A failed exec is reported through shared memory.
#include "tasks.h"

#include <spawn.h>

int main(int argc, char **argv)
{
    if (argc > 1) {
        say("spawned");
        return 9;
    }
    struct channel output = make_pipe();
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output.writer, STDOUT_FILENO);
    pid_t child;
    char *words[] = {argv[0], "child", NULL};
    CHECK(posix_spawn(&child, argv[0], &actions, NULL, words, environ) == 0);
    expect(output.reader, "spawned\n");
    CHECK(status_of(child) == 9);
    CHECK(posix_spawn(&child, "./missing", NULL, NULL, words, environ) == ENOENT);

    CHECK(system("echo shell $$; exit 2") == 2 << 8);
    FILE *stream = popen("echo piped", "r");
    expect(fileno(stream), "piped\n");
    CHECK(pclose(stream) == 0);
    return ok();
}
