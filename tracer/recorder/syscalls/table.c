#include "recorder/syscalls/table.h"

#include <assert.h>
#include <linux/ioctl.h>
#include <stdio.h>

#include "recorder/buffers.h"
#include "recorder/proc.h"

static const struct syscall *const families[] = {
    file_syscalls,   transfer_syscalls, control_syscalls, socket_syscalls, polling_syscalls,
    memory_syscalls, process_syscalls,  clone_syscalls,   signal_syscalls, futex_syscalls,
    ipc_syscalls,    time_syscalls,     system_syscalls,
};

static const struct syscall *rows[SYSCALL_TABLE_SIZE];

static struct buffered_call describe_buffered(const struct syscall *row)
{
    /* Its gate lets it pass only with no address, and its hook adds the data. */
    if (row->buffered == GATE_RECEIVE)
        return (struct buffered_call){row->buffered, {RESULT(1, 2, char)}};
    struct buffered_call call = {row->buffered, {row->writes[0], row->writes[1]}};
    assert(row->buffered > GATE_QUICK || (!row->prepare && !row->finish));
    assert(row->writes[0].sizing <= SIZE_FROM_RESULT && row->writes[1].sizing <= SIZE_FIXED &&
           !row->writes[2].sizing);
    return call;
}

struct output syscall_buffered_output(const struct syscall *row)
{
    return row->buffered ? describe_buffered(row).outputs[0] : (struct output){0};
}

void syscall_table_set_up(struct buffered_call *buffered)
{
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        for (const struct syscall *row = families[i]; row->name; row++) {
            assert(!rows[row->number]);
            rows[row->number] = row;
            if (row->buffered)
                buffered[row->number] = describe_buffered(row);
        }
    }
}

const struct syscall *syscall_row(int number)
{
    static const struct syscall unknown = {.support = REFUSED};
    return number >= 0 && number < SYSCALL_TABLE_SIZE && rows[number] ? rows[number] : &unknown;
}

bool always(const struct task *task, const struct call *call)
{
    (void)task;
    (void)call;
    return true;
}

bool syscall_may_block(const struct syscall *row)
{
    if (row->blocking != BLOCKS_IF_PLAIN)
        return row->blocking == MAY_BLOCK;
    return !row->writes[0].sizing && !row->prepare && !row->finish;
}

void syscall_names(byte_vector *out)
{
    for (size_t number = 0; number < SYSCALL_TABLE_SIZE; number++)
        add_string(out, rows[number] ? rows[number]->name : "");
}

void syscall_table_print(void)
{
    static const char *const words[] = {
        [RECORDED] = "recorded", [REFUSED] = "refused", [UNSUPPORTED] = "unsupported"};
    for (size_t number = 0; number < SYSCALL_TABLE_SIZE; number++) {
        const struct syscall *row = rows[number];
        if (row)
            printf("%zu\t%s\t%s\t%d\t%s\n", number, row->name,
                   row->buffered ? "buffered" : words[row->support],
                   row->refusal ? row->refusal : ENOSYS, row->reason ? row->reason : "");
    }
}

void syscall_prepare_request(struct task *task, const struct request *requests, size_t count,
                             uint32_t code, unsigned pointer_argument)
{
    for (const struct request *request = requests; request < requests + count; request++) {
        if (request->code == code) {
            buffers_add_argument(task, pointer_argument, request->size);
            task->call.may_block = request->may_block;
            return;
        }
    }
    task->call.unknown = true;
}

void syscall_fail_on_unknown_request(const struct task *task)
{
    const struct call *call = &task->call;
    uint32_t code = call->arguments[1];
    if (call->number == __NR_ioctl)
        fail("process %d (%s) makes the ioctl %#x (type %#x, number %u, size %u) on %s, which "
             "cannot be recorded\n"
             "pinball does not know what memory that request writes",
             task->process->pid, task->process->name, code, _IOC_TYPE(code), _IOC_NR(code),
             _IOC_SIZE(code), proc_link(proc_path(task->tid, "fd/%d", (int)call->arguments[0])));
    fail("process %d (%s) calls %s(%#lx, %#lx, %#lx), which cannot be recorded\n"
         "pinball does not know what memory that request writes",
         task->process->pid, task->process->name, call->row->name, call->arguments[0],
         call->arguments[1], call->arguments[2]);
}
