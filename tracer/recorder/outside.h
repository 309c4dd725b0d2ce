/* Looks for processes outside the recording that write to memory which the program has mapped. */
#pragma once

#include "recorder/object.h"

/* When the object has just been mapped shared. */
void outside_watch(struct object *object, bool writable);
/* When the program maps a file that is known already. */
void outside_check_file(const struct object *object);
/* When its last mapping goes. */
void outside_check_last_time(const struct object *object);
/* Now and then. */
void outside_check_all(void);

/* Before and after the program itself writes to a mapped file. */
void outside_check_writes(void);
void outside_forget_own_write(void);
