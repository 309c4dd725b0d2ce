#include "calls.h"
#include <linux/futex.h>
#include <linux/membarrier.h>
#include <sys/random.h>
#include <sys/sem.h>
#include <sys/shm.h>

int main(void)
{
    start();
    long pages = CALL(mmap, NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    CALL(mmap, pages, 4096, PROT_NONE, MAP_SHARED | MAP_FIXED | MAP_DENYWRITE, 99, 0x3000);
    CALL(mmap, NULL, 0, PROT_EXEC | 0x100, 0x1ff960 | MAP_PRIVATE | 21 << MAP_HUGE_SHIFT, -1);
    CALL(mmap, NULL, 0, 0, 0, -1);
    CALL(mprotect, pages, 4096, PROT_READ);
    CALL(madvise, pages, 4096, MADV_DONTNEED);
    CALL(madvise, pages, 4096, 999);
    CALL(msync, pages, 4096, MS_SYNC | MS_INVALIDATE);
    CALL(mincore, pages, 8192, (char[2]){0});
    CALL(mremap, pages, 8192, 4096, MREMAP_MAYMOVE);
    CALL(mremap, BAD, 4096, 4096, MREMAP_MAYMOVE | MREMAP_FIXED, 0x1000);
    CALL(munmap, pages, 4096);
    CALL(mlockall, 0x100);
    CALL(brk, NULL);
    CALL(getrandom, (char[1]){0}, 0, GRND_NONBLOCK);
    CALL(membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
    CALL(shmget, IPC_PRIVATE, 0, IPC_CREAT | 0600);
    CALL(shmat, -1, NULL, SHM_RDONLY);
    CALL(shmctl, -1, IPC_RMID);
    CALL(semop, -1, (&(struct sembuf){1, -1, SEM_UNDO}), 1);

    int word = 1, other = 0;
    CALL(futex, &word, FUTEX_WAIT_PRIVATE, 0);
    CALL(futex, &word, FUTEX_WAIT, 1, TIME(0, 1000));
    CALL(futex, &word, FUTEX_WAKE_PRIVATE, 0x7fffffff);
    CALL(futex, &word, FUTEX_WAIT_BITSET_PRIVATE | FUTEX_CLOCK_REALTIME, 1, TIME(1, 0), 0, ~0U);
    CALL(futex, &word, FUTEX_WAKE_BITSET, 1, 0, 0, 6);
    CALL(futex, &word, FUTEX_CMP_REQUEUE_PRIVATE, 1, 2, &other, 1);
    CALL(futex, &word, FUTEX_WAKE_OP, 1, 2, &other, FUTEX_OP(FUTEX_OP_ADD, 1, FUTEX_OP_CMP_GT, 0));
    CALL(futex, &word, FUTEX_UNLOCK_PI_PRIVATE);
    CALL(futex, &word, 99, 1, 2, 3, 4);
    return 0;
}
