/*
 * The stream of records that becomes the pinball; pinballs/records.py is the twin. It goes down a
 * pipe in frames: a 32-bit size, then whole records.
 */
#pragma once

#include "recorder/base.h"
#include "runtime/steps.h"

enum record {
    RECORD_START,
    RECORD_END,
    RECORD_NOTICE,
    RECORD_FAILURE,
    RECORD_PROCESS,
    RECORD_EXEC,
    RECORD_PROCESS_END,
    RECORD_THREAD,
    RECORD_THREAD_END,
    RECORD_STEPS,
    RECORD_SIGNAL,
    RECORD_OUTPUT,
    RECORD_MAP,
    RECORD_UNMAP,
    RECORD_PROTECT,
    RECORD_MOVE,
    RECORD_DISCARD,
    RECORD_OBJECT,
    RECORD_OBJECT_WRITE,
    RECORD_OBJECT_ZERO,
    RECORD_OBJECT_RESIZE,
    RECORD_OBJECT_END,
    RECORD_TIME,
    /* Only Python writes the rest. */
    RECORD_SENSORS,
    RECORD_READINGS,
    RECORD_REGION,
};

/* No step or record carries more bytes than this. */
enum { MAX_PIECE = 1 << 20 };

struct field {
    enum { FIELD_NUMBER, FIELD_BYTES, FIELD_STRINGS } type;
    uint64_t number; /* or the size of `bytes` */
    const void *bytes;
};

#define NUMBER(value) {FIELD_NUMBER, (value), NULL}
#define BYTES(bytes, size) {FIELD_BYTES, (size), (bytes)}
#define TEXT(text) BYTES(text, strlen(text))
/* A list, from strings that each end with a zero byte. */
#define STRINGS(vector) {FIELD_STRINGS, (vector).count, (vector).items}

#define LOG_RECORD(kind, ...)                                                                      \
    do {                                                                                           \
        const struct field fields_[] = {__VA_ARGS__};                                              \
        log_record(kind, fields_, COUNT_OF(fields_));                                              \
    } while (0)

struct task;

void log_open(int descriptor);
void log_flush(void);
void log_record(enum record kind, const struct field *fields, size_t count);

/* Steps of `task`. */
void log_packed_steps(const struct task *task, const void *steps, size_t size,
                      uint64_t instructions);
void log_registers(const struct task *task, uint32_t chosen);
void log_result(const struct task *task, uint64_t number, int64_t result);
void log_write(const struct task *task, uint64_t address, const void *bytes, size_t size);
void log_output(const struct task *task, int stream, uint64_t address, size_t size,
                uint32_t checksum);
/* Accounts for the instructions that the task has run since its last step. */
void log_run(struct task *task, enum stop stop);
/* The same, if there are any. */
void log_progress(struct task *task);

/* Logs what the task's memory holds now, as far as it can be read. */
void log_memory(const struct task *task, uint64_t address, uint64_t size);
/* Logs what its x87, SSE and AVX registers hold now. */
void log_vector_state(struct task *task);
void log_initial_vector_state(const struct task *task);

enum { ALL_REGISTERS = (1 << REGISTER_COUNT) - 1 };
