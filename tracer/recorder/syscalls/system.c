/* The machine as a whole, and its administration. */
#include <linux/keyctl.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include "recorder/buffers.h"
#include "recorder/syscalls/table.h"
#include "recorder/tracee.h"

static void prepare_keyctl(struct task *task, struct call *call)
{
    int operation = call->arguments[0];
    if (operation == KEYCTL_DESCRIBE || operation == KEYCTL_READ ||
        operation == KEYCTL_GET_SECURITY)
        buffers_add_argument(task, 2, call->arguments[3]);
    else if (operation > KEYCTL_GET_PERSISTENT)
        call_answer(call, -EOPNOTSUPP);
}

static void prepare_sysfs(struct task *task, struct call *call)
{
    enum { NAME_OF_INDEX = 2, LONGEST_NAME = 256 };
    if ((int)call->arguments[0] == NAME_OF_INDEX)
        buffers_add_argument(task, 2, LONGEST_NAME);
}

#define REMOVED(call) REFUSE(call, "Linux does not implement it")
#define STOPS(call, why) CALL(call, .support = UNSUPPORTED, .reason = (why))

const struct syscall system_syscalls[] = {
    CALL(uname, .writes = {FIXED(0, struct utsname)}),
    CALL(sysinfo, .writes = {FIXED(0, struct sysinfo)}),
    CALL(getrandom, .writes = {RESULT(0, 1, char)}),
    CALL(syslog, .blocking = MAY_BLOCK, .writes = {RESULT(1, 2, char)}),
    CALL(sysfs, .prepare = prepare_sysfs),
    PLAIN(sethostname),
    PLAIN(setdomainname),
    PLAIN(reboot),
    PLAIN(acct),
    PLAIN(vhangup),
    PLAIN(swapon),
    PLAIN(swapoff),
    PLAIN(init_module),
    PLAIN(finit_module),
    PLAIN(delete_module),
    PLAIN(kexec_load),
    PLAIN(kexec_file_load),

    PLAIN(mount),
    PLAIN(umount2),
    PLAIN(pivot_root),
    PLAIN(open_tree),
    PLAIN(open_tree_attr),
    PLAIN(move_mount),
    PLAIN(fsopen),
    PLAIN(fsconfig),
    PLAIN(fsmount),
    PLAIN(fspick),
    PLAIN(mount_setattr),
    CALL(statmount, .writes = {ARRAY(1, 2, char)}),
    CALL(listmount, .writes = {RESULT(1, 2, uint64_t)}),
    CALL(listns, .writes = {RESULT(1, 2, uint64_t)}),

    PLAIN(add_key),
    PLAIN(request_key),
    CALL(keyctl, .prepare = prepare_keyctl,
         .reason = "the cryptographic operations fail with EOPNOTSUPP"),
    PLAIN(landlock_create_ruleset),
    PLAIN(landlock_add_rule),
    PLAIN(landlock_restrict_self),
    CALL(lsm_get_self_attr, .writes = {SOCKET_DATA(1, 2)}),
    CALL(lsm_list_modules, .writes = {SOCKET_DATA(0, 1)}),
    PLAIN(lsm_set_self_attr),

    REFUSE(perf_event_open, "counters would measure the recorder, and their rings change unseen"),
    REFUSE(bpf, "its maps and programs write to memory unseen"),
    REFUSE(quotactl, "what it writes depends on the file system"),
    REFUSE(quotactl_fd, "what it writes depends on the file system"),
    REFUSE(uretprobe, "only the kernel's own trampoline may call it"),
    REFUSE(uprobe, "only the kernel's own trampoline may call it"),
    STOPS(iopl, "reads from I/O ports are not captured"),
    STOPS(ioperm, "reads from I/O ports are not captured"),

    REMOVED(uselib),
    REMOVED(_sysctl),
    REMOVED(create_module),
    REMOVED(get_kernel_syms),
    REMOVED(query_module),
    REMOVED(nfsservctl),
    REMOVED(getpmsg),
    REMOVED(putpmsg),
    REMOVED(afs_syscall),
    REMOVED(tuxcall),
    REMOVED(security),
    REMOVED(lookup_dcookie),
    REMOVED(epoll_ctl_old),
    REMOVED(epoll_wait_old),
    REMOVED(vserver),
    END_OF_ROWS,
};
