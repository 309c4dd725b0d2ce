/* ioctl and fcntl. */
#include <asm/ioctls.h>
#include <asm/sockios.h>
#include <asm/termbits.h>
#include <asm/termios.h>
#include <fcntl.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <linux/random.h>
#include <linux/sockios.h>
#include <net/if.h>

#include "recorder/buffers.h"
#include "recorder/clearance.h"
#include "recorder/sinks.h"
#include "recorder/syscalls/table.h"
#include "recorder/tracee.h"

static const struct request ioctls[] = {
    /* Terminals. */
    WRITES(TCGETS, struct termios),
    WRITES(TCGETS2, struct termios2),
    WRITES(TCGETA, struct termio),
    WRITES(TIOCGLCKTRMIOS, struct termios),
    WRITES(TIOCGWINSZ, struct winsize),
    WRITES(TIOCGPGRP, pid_t),
    WRITES(TIOCGSID, pid_t),
    WRITES(TIOCOUTQ, int),
    WRITES(TIOCGPTN, int),
    WRITES(TIOCGPTLCK, int),
    WRITES(TIOCGPKT, int),
    WRITES(TIOCGEXCL, int),
    WRITES(TIOCGETD, int),
    WRITES(TIOCMGET, int),
    WRITES(TIOCGSOFTCAR, int),
    WRITES(TIOCGDEV, int),
    WAITS(TCSETS),
    WAITS(TCSETSW),
    WAITS(TCSETSF),
    WAITS(TCSETS2),
    WAITS(TCSETSW2),
    WAITS(TCSETSF2),
    WAITS(TCSETA),
    WAITS(TCSETAW),
    WAITS(TCSETAF),
    WAITS(TCSBRK),
    WAITS(TCSBRKP),
    WAITS(TIOCSBRK),
    WAITS(TIOCMIWAIT),
    SETS(TIOCCBRK),
    SETS(TCXONC),
    SETS(TCFLSH),
    SETS(TIOCSWINSZ),
    SETS(TIOCSPGRP),
    SETS(TIOCSCTTY),
    SETS(TIOCNOTTY),
    SETS(TIOCSTI),
    SETS(TIOCEXCL),
    SETS(TIOCNXCL),
    SETS(TIOCPKT),
    SETS(TIOCSPTLCK),
    SETS(TIOCGPTPEER),
    SETS(TIOCSIG),
    SETS(TIOCSETD),
    SETS(TIOCMSET),
    SETS(TIOCMBIS),
    SETS(TIOCMBIC),
    SETS(TIOCSSOFTCAR),
    SETS(TIOCCONS),
    SETS(TIOCVHANGUP),
    /* Any descriptor. */
    WRITES(FIONREAD, int),
    WRITES(FIOQSIZE, loff_t),
    SETS(FIONBIO),
    SETS(FIOASYNC),
    SETS(FIOCLEX),
    SETS(FIONCLEX),
    SETS(_IOW('T', 0, uint64_t)), /* sets the ticks of a timerfd */
                                  /* Files and block devices. */
    WRITES(FIGETBSZ, int),
    WRITES(FS_IOC_GETFLAGS, long),
    WRITES(FS_IOC_GETVERSION, long),
    WRITES(FS_IOC_FSGETXATTR, struct fsxattr),
    WRITES(FS_IOC_GETFSLABEL, char[FSLABEL_MAX]),
    SETS(FS_IOC_SETFLAGS),
    SETS(FS_IOC_FSSETXATTR),
    SETS(FICLONE),
    SETS(FICLONERANGE),
    WRITES(BLKGETSIZE, long),
    WRITES(BLKGETSIZE64, uint64_t),
    WRITES(BLKSSZGET, int),
    WRITES(BLKBSZGET, int),
    WRITES(BLKPBSZGET, int),
    WRITES(BLKROGET, int),
    WRITES(BLKIOMIN, int),
    WRITES(BLKIOOPT, int),
    WRITES(BLKALIGNOFF, int),
    WRITES(RNDGETENTCNT, int),
    /* Sockets and interfaces. */
    WRITES(SIOCATMARK, int),
    WRITES(SIOCGPGRP, int),
    WRITES(FIOGETOWN, int),
    WRITES(SIOCOUTQNSD, int),
    SETS(SIOCSPGRP),
    SETS(FIOSETOWN),
    WRITES(SIOCGSTAMP_OLD, uint64_t[2]),
    WRITES(SIOCGSTAMPNS_OLD, uint64_t[2]),
    WRITES(SIOCGIFNAME, struct ifreq),
    WRITES(SIOCGIFINDEX, struct ifreq),
    WRITES(SIOCGIFFLAGS, struct ifreq),
    WRITES(SIOCGIFADDR, struct ifreq),
    WRITES(SIOCGIFDSTADDR, struct ifreq),
    WRITES(SIOCGIFBRDADDR, struct ifreq),
    WRITES(SIOCGIFNETMASK, struct ifreq),
    WRITES(SIOCGIFMETRIC, struct ifreq),
    WRITES(SIOCGIFMTU, struct ifreq),
    WRITES(SIOCGIFHWADDR, struct ifreq),
    WRITES(SIOCGIFTXQLEN, struct ifreq),
    WRITES(SIOCGIFMAP, struct ifreq),
    SETS(SIOCSIFFLAGS),
    SETS(SIOCSIFADDR),
    SETS(SIOCSIFNETMASK),
    SETS(SIOCSIFMTU),
};

static void add_nested(struct task *task, const void *pointer, uint64_t size)
{
    buffers_add(task,
                (struct buffer){(uintptr_t)pointer, size, BUFFER_WHOLE, .parent = IN_ARGUMENT});
}

static void prepare_interface_list(struct task *task, uint64_t address)
{
    struct ifconf list;
    if (tracee_read_value(task, address, &list) && list.ifc_len > 0)
        add_nested(task, list.ifc_buf, list.ifc_len);
    buffers_add_argument(task, 2, sizeof list);
}

static void prepare_extent_map(struct task *task, uint64_t address)
{
    struct fiemap map;
    if (tracee_read_value(task, address, &map))
        buffers_add_argument(task, 2,
                             sizeof map + map.fm_extent_count * sizeof(struct fiemap_extent));
}

/* The size depends on the command and on the driver, so compare more than any of them writes. */
static void prepare_ethtool(struct task *task, uint64_t address)
{
    enum { MORE_THAN_ANY = 1 << 20 };
    struct ifreq interface;
    if (tracee_read_value(task, address, &interface))
        add_nested(task, interface.ifr_data, MORE_THAN_ANY);
    buffers_add_argument(task, 2, sizeof interface);
}

static void prepare_ioctl(struct task *task, struct call *call)
{
    enum { PIDFD_REQUESTS = 0xff, NAMESPACE_REQUESTS = 0xb7 };
    uint32_t code = call->arguments[1];
    if (code == SIOCGIFCONF)
        prepare_interface_list(task, call->arguments[2]);
    else if (code == FS_IOC_FIEMAP)
        prepare_extent_map(task, call->arguments[2]);
    else if (code == SIOCETHTOOL)
        prepare_ethtool(task, call->arguments[2]);
    else if (_IOC_TYPE(code) == PIDFD_REQUESTS || _IOC_TYPE(code) == NAMESPACE_REQUESTS)
        buffers_add_argument(task, 2, greater(_IOC_SIZE(code), sizeof(uid_t))); /* all are flat */
    else
        syscall_prepare_request(task, ioctls, COUNT_OF(ioctls), code, 2);
}

static bool clones_file(const struct task *task, const struct call *call)
{
    (void)task;
    return (uint32_t)call->arguments[1] == FICLONE || (uint32_t)call->arguments[1] == FICLONERANGE;
}

static void finish_ioctl(struct task *task, struct call *call)
{
    if (clones_file(task, call) && !call_failed(call))
        sinks_file_changed(task, call->arguments[0], 0, UINT64_MAX);
}

enum { FCNTL_DUPFD_QUERY = 1027, FCNTL_CREATED_QUERY, FCNTL_GETOWNER_UIDS = 17 };

static const struct request fcntls[] = {
    SETS(F_DUPFD),
    SETS(F_DUPFD_CLOEXEC),
    SETS(F_GETFD),
    SETS(F_SETFD),
    SETS(F_GETFL),
    SETS(F_SETFL),
    WRITES(F_GETLK, struct flock),
    SETS(F_SETLK),
    WAITS(F_SETLKW),
    WRITES(F_OFD_GETLK, struct flock),
    SETS(F_OFD_SETLK),
    WAITS(F_OFD_SETLKW),
    SETS(F_GETOWN),
    SETS(F_SETOWN),
    WRITES(F_GETOWN_EX, struct f_owner_ex),
    SETS(F_SETOWN_EX),
    WRITES(FCNTL_GETOWNER_UIDS, uid_t[2]),
    SETS(F_GETSIG),
    SETS(F_SETSIG),
    SETS(F_GETLEASE),
    SETS(F_SETLEASE),
    SETS(F_NOTIFY),
    SETS(F_GETPIPE_SZ),
    SETS(F_SETPIPE_SZ),
    SETS(F_GET_SEALS),
    SETS(F_ADD_SEALS),
    WRITES(F_GET_RW_HINT, uint64_t),
    SETS(F_SET_RW_HINT),
    SETS(FCNTL_DUPFD_QUERY),
    SETS(FCNTL_CREATED_QUERY),
};

static void prepare_fcntl(struct task *task, struct call *call)
{
    syscall_prepare_request(task, fcntls, COUNT_OF(fcntls), call->arguments[1], 2);
}

static void finish_fcntl(struct task *task, struct call *call)
{
    if ((int)call->arguments[1] == F_DUPFD || (int)call->arguments[1] == F_DUPFD_CLOEXEC)
        sinks_note_duplicate(task, call->arguments[0], call->result);
    if ((int)call->arguments[1] == F_SETLEASE)
        clearance_note_lease();
}

#define UNKNOWN_REQUESTS "an unknown request ends the recording, unless the kernel rejects it"

const struct syscall control_syscalls[] = {
    CALL(ioctl, .reaches = clones_file, .prepare = prepare_ioctl, .finish = finish_ioctl,
         .reason = UNKNOWN_REQUESTS),
    CALL(fcntl, .buffered = GATE_FCNTL, .prepare = prepare_fcntl, .finish = finish_fcntl,
         .reason = UNKNOWN_REQUESTS),
    END_OF_ROWS,
};
