/* A stand-in for libcupti, with the types and prototypes of NVIDIA's own header. */
#include <cupti_activity.h>
#include <stdlib.h>

static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static uint8_t *current;
static size_t capacity, filled, lost;
static int is_enabled;

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc requested,
                                           CUpti_BuffersCallbackCompleteFunc completed)
{
    request = requested;
    complete = completed;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    is_enabled = kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && !getenv("OLD_DRIVER");
    return is_enabled ? CUPTI_SUCCESS : CUPTI_ERROR_NOT_INITIALIZED;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **text)
{
    *text = result == CUPTI_ERROR_NOT_INITIALIZED ? "CUPTI_ERROR_NOT_INITIALIZED" : NULL;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t size, CUpti_Activity **record)
{
    uint8_t *next = *record ? (uint8_t *)*record + sizeof(CUpti_ActivityKernel9) : buffer;
    *record = (CUpti_Activity *)next;
    return next < buffer + size ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *dropped)
{
    (void)context, (void)stream;
    *dropped = lost;
    lost = 0;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flag)
{
    if (current && flag == CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) {
        complete(NULL, 0, current, capacity, filled);
        current = NULL;
    }
    return CUPTI_SUCCESS;
}

/* A launch without a name is dropped. */
void launch(const char *name, uint64_t start, uint64_t end, int grid)
{
    size_t most_records;
    lost += !name;
    if (!is_enabled || !name)
        return;
    if (filled + sizeof(CUpti_ActivityKernel9) > capacity)
        cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    if (!current) {
        request(&current, &capacity, &most_records);
        filled = 0;
    }
    CUpti_ActivityKernel9 *record = (CUpti_ActivityKernel9 *)(current + filled);
    *record = (CUpti_ActivityKernel9){.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .name = name};
    record->start = start, record->end = end, record->deviceId = 1;
    record->gridX = grid, record->gridY = 2, record->gridZ = 3;
    record->blockX = 32, record->blockY = 4, record->blockZ = 5;
    filled += sizeof *record;
}
