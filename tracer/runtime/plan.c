#include "runtime/plan.h"

#include "runtime/probes.h"
#include "runtime/switch.h"

/* A short loop is repeated up to this length, so that one clock update serves several turns. */
enum { UNROLLED_LENGTH = 40, NO_PAGE = 1 };

/* A page that has been read during this translation. Any other may lie past the end of its file. */
static uint64_t readable_page;

static bool is_readable(uint64_t pc)
{
    if (page_down(pc) != readable_page && !guarded_touch((const void *)pc))
        return false;
    readable_page = page_down(pc);
    return true;
}

/* Another process can change code that is not stable, so it is the copy that must be decoded. */
static bool decode_at(uint64_t pc, uint64_t end, bool is_stable, struct fetched *out)
{
    if (pc >= end || !is_readable(pc))
        return false;
    size_t in_page = PAGE_BYTES - pc % PAGE_BYTES, size = lesser(end - pc, X86_MAX_LENGTH);
    if (in_page >= X86_READ_AHEAD) {
        __builtin_memcpy(out->bytes, (const void *)pc, sizeof out->bytes);
        return is_stable ? x86_decode((const void *)pc, lesser(end - pc, in_page), &out->is)
                         : x86_decode(out->bytes, size, &out->is);
    }
    if (size > in_page && !guarded_touch((const void *)(pc + in_page)))
        size = in_page;
    memcpy(out->bytes, (const void *)pc, size);
    return x86_decode(out->bytes, size, &out->is);
}

static bool fetch_below(uint64_t pc, uint64_t end, enum code_kind code, struct fetched *out)
{
    if (!decode_at(pc, end, code == CODE_STABLE, out))
        return false;
    out->pc = pc;
    out->kind = x86_classify(&out->is);
    out->followed = false;
    return true;
}

static uint64_t fetch_limit(const struct code_region *region, uint64_t pc)
{
    return region->kind == CODE_STABLE ? region->end : page_down(pc) + PAGE_BYTES;
}

enum code_kind plan_fetch(uint64_t pc, struct fetched *out)
{
    const struct code_region *region = code_map_use(pc);
    if (!region)
        return CODE_NONE;
    uint64_t end = fetch_limit(region, pc);
    readable_page = NO_PAGE;
    if (fetch_below(pc, end, region->kind, out))
        return region->kind;
    /* An instruction that straddles two regions gets the least trust. */
    if (code_map_use(end) && fetch_below(pc, end + PAGE_BYTES, CODE_MUTABLE, out))
        return end < region->end ? region->kind : CODE_MUTABLE;
    return CODE_NONE;
}

static bool should_follow(const struct plan *plan, const struct fetched *item, size_t loop_length)
{
    uint64_t target = fetched_target(item);
    if (plan->code != CODE_STABLE || guide_is_asking)
        return false;
    if (target == plan->items[0].pc)
        return loop_length && plan->count + loop_length <= UNROLLED_LENGTH;
    return item->kind == X86_JUMP && target > item->pc && !store_find(target, ENTRY_DIRECT);
}

static bool ends_trace(const struct plan *plan, const struct fetched *item)
{
    if (item->kind == X86_CALL || item->kind == X86_INDIRECT_CALL)
        return plan->code != CODE_STABLE;
    return item->kind != X86_PLAIN && item->kind != X86_BRANCH && item->kind != X86_LOOP &&
           !item->followed;
}

static bool guide_ends_trace(const struct fetched *item, uint64_t next_pc)
{
    return active_probes & PROBE_GUIDED && (guide_marks(next_pc) & MARK_STATE ||
                                            (guide_is_asking && guide_marks(item->pc) & MARK_LAST));
}

bool plan_trace(uint64_t pc, size_t max_length, struct plan *out)
{
    out->code = plan_fetch(pc, &out->items[0]);
    if (out->code == CODE_NONE)
        return false;
    const struct code_region *region = code_map_use(pc);
    uint64_t end = fetch_limit(region, pc);
    out->holds_stack = guest.of[RSP] >= region->start && guest.of[RSP] <= region->end;
    /* The way that a branch goes decides what comes after it, but notes need long pieces more. */
    bool ends_at_branch = !(active_probes & PROBE_ADDRESSES);
    size_t loop_length = 0;
    bool has_call = false;
    for (out->count = 1;; out->count++) {
        struct fetched *item = &out->items[out->count - 1];
        bool is_call = item->kind == X86_CALL || item->kind == X86_INDIRECT_CALL;
        has_call |= is_call;
        if ((item->kind == X86_JUMP || item->kind == X86_BRANCH) && out->count < max_length) {
            if (!loop_length && !has_call && fetched_target(item) == pc)
                loop_length = out->count;
            item->followed = should_follow(out, item, has_call ? 0 : loop_length);
        }
        out->next_pc = item->followed ? fetched_target(item) : fetched_end(item);
        out->falls_through = is_call || !ends_trace(out, item);
        bool is_far_enough = ends_at_branch && item->kind == X86_BRANCH && !loop_length;
        if (ends_trace(out, item) || out->count == max_length || is_far_enough ||
            guide_ends_trace(item, out->next_pc) ||
            !fetch_below(out->next_pc, end, out->code, item + 1))
            return true;
    }
}

bool plan_flags_dead_at(uint64_t pc)
{
    const struct code_region *region = code_map_use(pc);
    /* A thread that a trigger stops shows its flags. */
    if (!region || region->kind != CODE_STABLE || active_probes & PROBE_WRITES || guide_is_asking)
        return false;
    struct fetched item = {0};
    for (size_t i = 0; i < MAX_LOOKAHEAD; i++) {
        if (pc < region->start || triggers_is_breakpoint(pc) || guide_marks(pc) & MARK_STATE ||
            !fetch_below(pc, region->end, CODE_STABLE, &item))
            return false;
        if (item.kind == X86_JUMP || item.kind == X86_CALL) {
            pc = fetched_target(&item);
            continue;
        }
        enum x86_flag_use use = x86_flag_use(&item.is);
        if (item.kind != X86_PLAIN || use != X86_FLAGS_PASS)
            return item.kind == X86_PLAIN && use == X86_FLAGS_OVERWRITE;
        pc = fetched_end(&item);
    }
    return false;
}

int plan_callee_potential(uint64_t pc)
{
    const struct code_region *region = code_map_use(pc);
    struct fetched item = {0};
    for (int count = -1; count >= MIN_POTENTIAL; count--, pc = fetched_end(&item)) {
        if (!region || region->kind != CODE_STABLE ||
            !fetch_below(pc, region->end, CODE_STABLE, &item))
            break;
        if (item.kind == X86_RETURN || item.kind == X86_INDIRECT_JUMP)
            return count;
        if (item.kind != X86_PLAIN)
            break;
    }
    return 0;
}
