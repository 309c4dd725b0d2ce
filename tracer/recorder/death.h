/* The ends of threads and processes. All these functions return, whoever is killed meanwhile. */
#pragma once

#include "recorder/task.h"

/* Acts on the exit stop or death that the task reports; after a death the task is gone. */
void death_on_report(struct task *task);

/* Lets the other threads of the task's process past their exit stops; false if none is at one. */
bool death_release_siblings(const struct task *task);
/* Forgets the other threads of the task's process, which are dead. */
void death_bury_siblings(const struct task *task);

/* Finds the words that the kernel writes when the task exits or execs; later, logs them. */
void death_find_words(const struct task *task, exit_word_vector *out);
void death_log_words(exit_word_vector *words, const struct space *space);
