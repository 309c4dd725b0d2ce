// The size of what GETALL writes is a property of the set, not an argument.
#include "check.h"

#include <sys/sem.h>

int main(void)
{
    int set = semget(IPC_PRIVATE, 3, 0600);
    if (!SUPPORTED(set))
        return ok();
    MUST(semctl(set, 0, SETALL, (unsigned short[]){0, 5, 9}));
    MUST(semop(set, &(struct sembuf){1, -2, 0}, 1));
    unsigned short *values = guarded(3 * sizeof *values);
    CHECK(semctl(set, 0, GETALL, values) == 0 && values[1] == 3 && values[2] == 9);
    struct semid_ds *state = GUARDED(struct semid_ds);
    CHECK(semctl(set, 0, IPC_STAT, state) == 0 && state->sem_nsems == 3);
    MUST(semctl(set, 0, IPC_INFO, GUARDED(struct seminfo)));
    FAILS(semtimedop(set, &(struct sembuf){0, -1, 0}, 1, MILLISECONDS(2)), EAGAIN);
    MUST(semctl(set, 0, IPC_RMID));
    return ok();
}
