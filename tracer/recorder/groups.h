/*
 * Which tasks may run at the same time: those that cannot see each other's stores.
 *
 * Nothing is kept; it follows from the mappings. Only a call that *reaches* other processes can
 * change the answer for a task that runs, and the scheduler makes those while none does.
 */
#pragma once

#include "recorder/task.h"

/* Whether one of them can store to memory that the other maps. */
bool groups_overlap(const struct space *one, const struct space *other);
/* Whether another task that overlaps it is running. */
bool groups_is_busy(const struct task *task);
/* Whether any task but this one, which may be NULL, is running. */
bool groups_any_running(const struct task *but);
/* Whether no other task can ever have to wait for its turn to end. */
bool groups_is_alone(const struct task *task);

/* For a change to the object. It would be a bug if a task that maps it were running. */
void groups_require_stillness(const struct object *object);
