/* System V IPC, and POSIX message queues. */
#include <mqueue.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>

#include "recorder/buffers.h"
#include "recorder/outside.h"
#include "recorder/proc.h"
#include "recorder/runtime.h"
#include "recorder/syscalls/table.h"

static void prepare_shmctl(struct task *task, struct call *call)
{
    static const struct request requests[] = {
        WRITES(IPC_STAT, struct shmid_ds),
        WRITES(SHM_STAT, struct shmid_ds),
        WRITES(SHM_STAT_ANY, struct shmid_ds),
        WRITES(IPC_INFO, struct shminfo),
        WRITES(SHM_INFO, struct shm_info),
        SETS(IPC_SET),
        SETS(IPC_RMID),
        SETS(SHM_LOCK),
        SETS(SHM_UNLOCK),
    };
    syscall_prepare_request(task, requests, COUNT_OF(requests), call->arguments[1], 2);
}

static void prepare_msgctl(struct task *task, struct call *call)
{
    static const struct request requests[] = {
        WRITES(IPC_STAT, struct msqid_ds),
        WRITES(MSG_STAT, struct msqid_ds),
        WRITES(MSG_STAT_ANY, struct msqid_ds),
        WRITES(IPC_INFO, struct msginfo),
        WRITES(MSG_INFO, struct msginfo),
        SETS(IPC_SET),
        SETS(IPC_RMID),
    };
    syscall_prepare_request(task, requests, COUNT_OF(requests), call->arguments[1], 2);
}

static void prepare_semctl(struct task *task, struct call *call)
{
    enum { MAX_SEMAPHORES = 1 << 16 };
    static const struct request requests[] = {
        WRITES(IPC_STAT, struct semid_ds),
        WRITES(SEM_STAT, struct semid_ds),
        WRITES(SEM_STAT_ANY, struct semid_ds),
        WRITES(IPC_INFO, struct seminfo),
        WRITES(SEM_INFO, struct seminfo),
        SETS(IPC_SET),
        SETS(IPC_RMID),
        SETS(GETVAL),
        SETS(GETPID),
        SETS(GETNCNT),
        SETS(GETZCNT),
        SETS(SETVAL),
        SETS(SETALL),
    };
    if ((int)call->arguments[2] == GETALL)
        buffers_add_argument(task, 3, MAX_SEMAPHORES * sizeof(short));
    else
        syscall_prepare_request(task, requests, COUNT_OF(requests), call->arguments[2], 3);
}

static void prepare_msgrcv(struct task *task, struct call *call)
{
    buffers_add_argument(task, 1, sizeof(long) + lesser(call->arguments[2], INT32_MAX));
}

static void prepare_shmat(struct task *task, struct call *call)
{
    struct shmid_ds segment;
    if (call->arguments[2] & SHM_REMAP && shmctl(call->arguments[0], IPC_STAT, &segment) == 0)
        runtime_defend(task, page_down(call->arguments[1]), segment.shm_segsz);
}

static void finish_shmat(struct task *task, struct call *call)
{
    const proc_mapping_vector *all = proc_mappings(task->tid);
    struct proc_mapping found = {0};
    vector_each (each, *all)
        if (each->start == (uint64_t)call->result)
            found = *each;
    if (!found.start)
        return;
    struct mapping mapping = {found.start, found.end, object_find_segment(found.inode),
                              .access = found.access};
    if (!mapping.object) {
        mapping.object = object_create("[System V segment]", found.end - found.start);
        mapping.object->is_segment = true;
        mapping.object->inode = found.inode;
        object_fill_from(mapping.object, 0, task, (struct range){found.start, found.end});
    }
    space_map(task->process, mapping);
    outside_watch(mapping.object, true);
}

/* The segment may be in pieces by now; those go that still lie where they were attached. */
static void finish_shmdt(struct task *task, struct call *call)
{
    uint64_t start = call->arguments[0];
    const struct object *segment = NULL;
    if (call_failed(call))
        return;
    space_each (piece, space_of(task), start, UINT64_MAX) {
        if (!piece.object || !piece.object->is_segment || piece.offset != piece.start - start)
            continue;
        segment = segment ? segment : piece.object;
        if (piece.object == segment)
            space_unmap(task->process, piece.start, piece.end);
    }
}

const struct syscall ipc_syscalls[] = {
    PLAIN(shmget),
    CALL(shmat, .reaches = always, .prepare = prepare_shmat, .finish = finish_shmat),
    CALL(shmdt, .finish = finish_shmdt),
    CALL(shmctl, .prepare = prepare_shmctl),
    PLAIN(semget),
    CALL(semop, .blocking = MAY_BLOCK),
    CALL(semtimedop, .blocking = MAY_BLOCK, .timeout = {TIMEOUT_TIMESPEC, 3}),
    CALL(semctl, .prepare = prepare_semctl),
    PLAIN(msgget),
    PLAIN(msgsnd),
    CALL(msgrcv, .blocking = MAY_BLOCK, .prepare = prepare_msgrcv),
    CALL(msgctl, .prepare = prepare_msgctl),
    PLAIN(mq_open),
    PLAIN(mq_unlink),
    PLAIN(mq_timedsend),
    PLAIN(mq_notify),
    CALL(mq_timedreceive, .blocking = MAY_BLOCK,
         .writes = {RESULT(1, 2, char), FIXED(3, unsigned)}),
    CALL(mq_getsetattr, .writes = {FIXED(2, struct mq_attr)}),
    END_OF_ROWS,
};
