/*
 * Logs the kernels of a CUDA program. The driver loads it by CUDA_INJECTION64_PATH.
 *
 * PINBALL_CUPTI lists the libraries to try, with colons. Each process writes a file into the folder
 * PINBALL_KERNELS, which replay/wcet/_cupti.py reads. Its lines are:
 *
 *   error TEXT    started    kernel START END DEVICE GRID*3 BLOCK*3 NAME    lost COUNT    done
 *
 * It declares the little that it needs of CUPTI, so that building it takes no CUDA toolkit.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { KIND_CONCURRENT_KERNEL = 10, FLUSH_FORCED = 1, BUFFER_SIZE = 1 << 20 };

/* How CUpti_ActivityKernel3 and all its successors begin. */
struct kernel_record {
    uint32_t kind;
    uint8_t unused[12];
    uint64_t start, end, completed;
    uint32_t device, context, stream;
    int32_t grid[3], block[3];
    uint8_t unused_too[28];
    const char *name;
};
_Static_assert(offsetof(struct kernel_record, name) == 104, "the layout is CUPTI's");

typedef void request_callback(uint8_t **buffer, size_t *size, size_t *most_records);
typedef void complete_callback(void *context, uint32_t stream, uint8_t *buffer, size_t size,
                               size_t used);

static struct {
    int (*register_callbacks)(request_callback *, complete_callback *);
    int (*enable)(int kind);
    int (*next_record)(uint8_t *buffer, size_t used, struct kernel_record **record);
    int (*dropped)(void *context, uint32_t stream, size_t *count);
    int (*flush)(uint32_t flags);
    int (*result_text)(int result, const char **text);
} cupti;

static FILE *journal;
static pid_t owner;

static void give_buffer(uint8_t **buffer, size_t *size, size_t *most_records)
{
    *buffer = malloc(BUFFER_SIZE);
    *size = *buffer ? BUFFER_SIZE : 0;
    *most_records = 0;
}

static void write_kernel(const struct kernel_record *kernel)
{
    /* A forced flush also gives kernels that have not ended. */
    if (!kernel->start || kernel->end < kernel->start) {
        fputs("lost 1\n", journal);
        return;
    }
    fprintf(journal, "kernel %" PRIu64 " %" PRIu64 " %u %d %d %d %d %d %d %s\n", kernel->start,
            kernel->end, kernel->device, kernel->grid[0], kernel->grid[1], kernel->grid[2],
            kernel->block[0], kernel->block[1], kernel->block[2],
            kernel->name ? kernel->name : "(unnamed)");
}

static void take_buffer(void *context, uint32_t stream, uint8_t *buffer, size_t size, size_t used)
{
    (void)size;
    struct kernel_record *record = NULL;
    size_t dropped = 0;
    while (used && cupti.next_record(buffer, used, &record) == 0)
        if (record->kind == KIND_CONCURRENT_KERNEL)
            write_kernel(record);
    if (cupti.dropped(context, stream, &dropped) == 0 && dropped)
        fprintf(journal, "lost %zu\n", dropped);
    fflush(journal);
    free(buffer);
}

static void finish(void)
{
    /* The child of a fork inherits this handler, and the parent's records. */
    if (getpid() == owner && cupti.flush(FLUSH_FORCED) == 0) {
        fputs("done\n", journal);
        fflush(journal);
    }
}

static bool find_functions(void *library)
{
    cupti.register_callbacks = dlsym(library, "cuptiActivityRegisterCallbacks");
    cupti.enable = dlsym(library, "cuptiActivityEnable");
    cupti.next_record = dlsym(library, "cuptiActivityGetNextRecord");
    cupti.dropped = dlsym(library, "cuptiActivityGetNumDroppedRecords");
    cupti.flush = dlsym(library, "cuptiActivityFlushAll");
    cupti.result_text = dlsym(library, "cuptiGetResultString");
    return cupti.register_callbacks && cupti.enable && cupti.next_record && cupti.dropped &&
           cupti.flush && cupti.result_text;
}

static bool start(const char *path, int flags)
{
    void *library = dlopen(path, RTLD_NOW | flags);
    if (!library) {
        if (!flags)
            fprintf(journal, "error %s\n", dlerror());
        return false;
    }
    if (!find_functions(library)) {
        fprintf(journal, "error %s lacks the activity interface\n", path);
        return false;
    }
    int result = cupti.register_callbacks(give_buffer, take_buffer);
    if (!result)
        result = cupti.enable(KIND_CONCURRENT_KERNEL);
    if (result) {
        const char *text = NULL;
        cupti.result_text(result, &text);
        fprintf(journal, "error %s: %s\n", path, text ? text : "unknown failure");
    }
    return !result;
}

static bool start_any(const char *libraries, int flags)
{
    char *copy = strdup(libraries), *rest = copy;
    bool is_started = false;
    while (rest && !is_started)
        is_started = start(strsep(&rest, ":"), flags);
    free(copy);
    return is_started;
}

static void initialise(void)
{
    const char *folder = getenv("PINBALL_KERNELS"), *libraries = getenv("PINBALL_CUPTI");
    char path[PATH_MAX];
    if (!folder || !libraries)
        return;
    owner = getpid();
    snprintf(path, sizeof path, "%s/%d-XXXXXX", folder, owner);
    int descriptor = mkostemp(path, O_CLOEXEC);
    journal = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    if (!journal)
        return;
    /* A copy that the program has loaded suits it best, and two would get in each other's way. */
    if (start_any(libraries, RTLD_NOLOAD) || start_any(libraries, 0)) {
        fputs("started\n", journal);
        atexit(finish);
    }
    fflush(journal);
}

/* Whatever goes wrong, the program runs on. */
__attribute__((visibility("default"))) int InitializeInjection(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, initialise);
    return 1;
}
