/* The life of a tool after PIN_StartProgram: it follows the engine's orders to the end. */
#include "pintool/serve.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "pintool/callbacks.h"
#include "pintool/images.h"
#include "pintool/marks.h"
#include "pintool/passages.h"
#include "pintool/walk.h"

static uint8_t *shared;
static unsigned due_controls; /* a bit for each */
static bool is_fork_due, is_in_region, is_detaching, is_exiting;

void serve_catch_up(uint64_t pc)
{
    if (is_detaching) {
        callbacks_call(PINBALL_ON_DETACH, NULL, 0);
        exit(0);
    }
    threads_resume(pc);
    if (is_fork_due) {
        is_fork_due = false;
        CALL_BACK(PINBALL_ON_FORK_IN_CHILD, now.thread_number, present_context());
    }
    while (due_controls) {
        unsigned control = __builtin_ctz(due_controls);
        due_controls &= due_controls - 1;
        is_in_region |= control == PINBALL_START;
        CALL_BACK(PINBALL_ON_CONTROL, control, present_context(), pc, now.thread_number);
    }
}

static void begin_exit(void)
{
    if (is_exiting)
        return;
    is_exiting = true;
    if (is_in_region)
        CALL_BACK(PINBALL_ON_CONTROL, PINBALL_STOP, present_context(), moment_register(RIP),
                  now.thread_number);
    callbacks_call(PINBALL_ON_PREPARE_FOR_FINI, NULL, 0);
}

static _Noreturn void finish(pinball_word code, int status)
{
    static bool is_finishing;
    if (!is_finishing) {
        is_finishing = true;
        begin_exit();
        threads_end_all(code);
        images_unload_all();
        CALL_BACK(PINBALL_ON_FINI, code);
    }
    exit(status);
}

static void take_process(const struct message *order)
{
    is_fork_due = order->first;
    walk_boundary = order->second;
}

static void take_space(const struct message *order)
{
    threads_leave_traces();
    traces_forget(0, UINT64_MAX);
    if (shared)
        munmap(shared, order->second);
    shared = mmap(NULL, order->second, PROT_READ | PROT_WRITE, MAP_SHARED, passed_descriptor, 0);
    if (shared == MAP_FAILED)
        refuse("the tool's process has no room for the replay's notes\ncheck ulimit -v");
    close(passed_descriptor);
    marks_attach((struct guide *)(shared + order->third));
    if (!program) {
        program = code_create(forms_create(order->first));
        program->skips_forms = true;
    }
    walk_renumber();
}

static void take_renumbering(const struct message *order)
{
    (void)order;
    walk_renumber();
}

static void take_addresses(const struct message *order)
{
    (void)order;
    marks_want_addresses();
}

static void take_thread(const struct message *order)
{
    threads_add(order->tid, order->first);
}

static void take_stretch(const struct message *order)
{
    now.thread->remaining = order->first;
}

static void take_thread_end(const struct message *order)
{
    if (now.thread)
        threads_end(order->first);
}

static void take_image(const struct message *order)
{
    images_load(order->first);
}

static void take_image_end(const struct message *order)
{
    images_unload(order->first, order->second, order->third);
}

static void take_control(const struct message *order)
{
    due_controls |= 1U << order->first;
}

static void take_notes(const struct message *order)
{
    walk_stream((const uint64_t *)(shared + order->first), order->second);
}

static void take_new_code(const struct message *order)
{
    take_notes(order);
    now.position = order->position;
    marks_admit(order->third, walk_look_ahead(order->third));
}

static void take_syscall_entry(const struct message *order)
{
    now.still.of[RIP] = order->first;
    threads_enter_syscall();
}

static void take_syscall_exit(const struct message *order)
{
    threads_leave_syscall(order->first);
}

static void take_signal(const struct message *order)
{
    threads_interrupt(order->first, order->second);
}

static void take_exiting(const struct message *order)
{
    (void)order;
    begin_exit();
}

static void take_finish(const struct message *order)
{
    finish(order->first, 0);
}

static const struct {
    void (*take)(const struct message *);
    enum side side;
} orders[ORDER_COUNT] = {
    [ORDER_PROCESS] = {take_process, SIDE_STILL},
    [ORDER_SPACE] = {take_space, SIDE_STILL},
    [ORDER_RENUMBER] = {take_renumbering, SIDE_STILL},
    [ORDER_ADDRESSES] = {take_addresses, SIDE_STILL},
    [ORDER_THREAD] = {take_thread, SIDE_STILL},
    [ORDER_STRETCH] = {take_stretch, SIDE_STILL},
    [ORDER_THREAD_END] = {take_thread_end, SIDE_STILL},
    [ORDER_IMAGE] = {take_image, SIDE_BEFORE},
    [ORDER_IMAGE_END] = {take_image_end, SIDE_STILL},
    [ORDER_CONTROL] = {take_control, SIDE_STILL},
    [ORDER_NOTES] = {take_notes, SIDE_BEFORE},
    [ORDER_NEW_CODE] = {take_new_code, SIDE_BEFORE},
    [ORDER_SYSCALL_ENTRY] = {take_syscall_entry, SIDE_STILL},
    [ORDER_SYSCALL_EXIT] = {take_syscall_exit, SIDE_STILL},
    [ORDER_SIGNAL] = {take_signal, SIDE_STILL},
    [ORDER_EXITING] = {take_exiting, SIDE_STILL},
    [ORDER_FINISH] = {take_finish, SIDE_STILL},
};

static bool wants_syscalls(void)
{
    static const enum pinball_callback kinds[] = {
        PINBALL_ON_SYSCALL_ENTRY, PINBALL_ON_SYSCALL_EXIT,   PINBALL_ON_CONTEXT_CHANGE,
        PINBALL_ON_BEFORE_FORK,   PINBALL_ON_FORK_IN_PARENT,
    };
    bool wants = false;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        wants |= callbacks_exist(kinds[i]);
    return wants;
}

void pinball_PIN_StartProgram(void)
{
    for (;;) {
        struct message order =
            channel_ask((struct message){ASK_NEXT, .first = wants_syscalls()}, NULL);
        if (payload.count == sizeof now.still)
            memcpy(&now.still, payload.items, sizeof now.still);
        if (order.tid)
            threads_select(order.tid);
        now.position = order.position;
        now.side = orders[order.kind].side;
        orders[order.kind].take(&order);
    }
}

void pinball_PIN_ExitApplication(pinball_word status)
{
    require_main_thread();
    finish(status, (int)status);
}

void pinball_PIN_ExitProcess(pinball_word status)
{
    exit((int)status);
}

void pinball_PIN_Detach(void)
{
    is_detaching = true;
    passages_forget();
}

pinball_word pinball_PIN_IsProcessExiting(void)
{
    return is_exiting;
}
