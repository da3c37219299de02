// SPDX-License-Identifier: GPL-2.0-or-later
// The BPF program. When a task leaves a CPU, it charges what that CPU's counters have gained to
// the task's cgroup. It reads no structure of the kernel's, and so needs none of the kernel's BTF.
//
// Functions that are not static are verified once, apart from their callers. Inlined, they take
// Linux 6.1's verifier 600,000 steps at every start of the agent.
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "charge.h"

// How far below the real root that of a cgroup namespace may lie.
enum { ROOT_LEVEL_MAX = 16 };

// NOLINTBEGIN: libbpf's way to declare maps. Sizes that are missing are set when it is loaded.
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __type(key, __u64);
    __type(value, struct tag);
} tags SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __type(key, __u32);
    __type(value, struct row);
} rows SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_QUEUE);
    __uint(max_entries, SPARES);
    __uint(value_size, sizeof(__u32));
} spares SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __type(key, __u32);
    __type(value, struct panel);
} panels SEC(".maps");

// The counter of tap T on CPU C is at C * TAPS + T.
struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u32));
} counters SEC(".maps");

const char licence[] SEC("license") = "GPL";
// NOLINTEND

// The id of the cgroup that the agent sees as /.
__u64 root;

// Gives a spare row to a cgroup that the agent has not seen yet, so that a job has its counts from
// its first instruction. The agent finds out later whose they are.
static __always_inline __u32 claim_spare(__u64 id, int root_level, __u32 otherwise)
{
    struct tag tag = {.leads_on = 1};

    if (bpf_map_pop_elem(&spares, &tag.row))
        return otherwise;
    struct row *row = bpf_map_lookup_elem(&rows, &tag.row);
    if (!row)
        return otherwise;
    for (int depth = 0; depth <= DEPTH_MAX; depth++)
        row->lineage[depth] = bpf_get_current_ancestor_cgroup_id(root_level + depth);
    row->claimant = id;
    // If another CPU or the agent was quicker, the row serves for this once.
    bpf_map_update_elem(&tags, &id, &tag, BPF_NOEXIST);
    return tag.row;
}

// Walks from the root towards the current cgroup, for as long as something below may be wanted.
static __always_inline __u32 descend(int root_level)
{
    __u32 row = ROW_NONE;
    __u64 unknown = 0;

    for (int depth = 0; depth <= DEPTH_MAX; depth++) {
        __u64 id = bpf_get_current_ancestor_cgroup_id(root_level + depth);

        if (!id)
            break;
        const struct tag *tag = bpf_map_lookup_elem(&tags, &id);
        unknown = tag ? 0 : id;
        if (tag && tag->row)
            row = tag->row;
        if (tag && !tag->leads_on)
            break;
    }
    return unknown ? claim_spare(unknown, root_level, row) : row;
}

// Only one row is charged, however many levels are watched. The agent adds it to the ancestors.
__noinline __u32 current_row(void)
{
    __u64 id = bpf_get_current_cgroup_id();
    const struct tag *tag = bpf_map_lookup_elem(&tags, &id);
    __u32 row = tag ? tag->row : ROW_NONE;

    if (!row && id != root) {
        int level = 0;

        while (level < ROOT_LEVEL_MAX && bpf_get_current_ancestor_cgroup_id(level) != root)
            level++;
        if (level < ROOT_LEVEL_MAX)
            row = descend(level);
    }
    return row;
}

static __always_inline struct row *row_at(__u32 index)
{
    return index == ROW_NONE ? NULL : bpf_map_lookup_elem(&rows, &index);
}

// A figure that steps back gives nothing rather than centuries.
static __always_inline void add(struct row *row, __u64 word, __u64 step)
{
    barrier_var(word); // or the verifier may not see that what is checked is what is used
    if (row && word < WORDS && (__s64)step > 0)
        __sync_fetch_and_add(&row->words[word], step);
}

// The reading is noted before the row gains. So the agent, which takes the rows first and the
// readings second, never has more for the cgroups than for the machine.
__noinline int read_tap(__u32 cpu, __u64 index, __u32 row_index)
{
    struct panel *panel = bpf_map_lookup_elem(&panels, &cpu);
    struct bpf_perf_event_value now;

    if (!panel || index >= TAPS ||
        bpf_perf_event_read_value(&counters, (__u64)cpu * TAPS + index, &now, sizeof now))
        return 1;
    struct row *row = row_at(row_index);
    struct tap *tap = &panel->taps[index];
    __u64 count = now.counter - tap->count, enabled = now.enabled - tap->enabled,
          running = now.running - tap->running;
    tap->count = now.counter;
    tap->enabled = now.enabled;
    tap->running = now.running;
    add(row, tap->count_word, count);
    add(row, tap->enabled_word, enabled);
    add(row, tap->running_word, running);
    return 0;
}

// Returns 0 if every counter could be read. Nothing can come between this and another run on the
// same CPU, so the agent changes a live panel only through it.
SEC("raw_tp/sched_switch")
int charge(const struct bpf_raw_tracepoint_args *context)
{
    __u64 command = context->args[0];
    __u32 cpu = bpf_get_smp_processor_id(), key = cpu;
    struct panel *panel = bpf_map_lookup_elem(&panels, &key);

    if (!panel || (!panel->charged && command != COMMAND_START))
        return 1;
    __u32 row = command == COMMAND_START ? ROW_NONE : current_row();
    __u32 count = command < COMMAND_FLUSH ? panel->charged : panel->read;
    __u64 before = panel->taps[0].enabled;
    int failed = 0;

    for (__u32 i = 0; i < TAPS && i < count; i++)
        failed |= read_tap(cpu, i, row);
    // Last, because the agent passes over a row that has no time.
    add(row_at(row), WORD_TIME, panel->taps[0].enabled - before);
    if (command > COMMAND_FLUSH)
        panel->charged = command == COMMAND_START ? (__u32)context->args[1] : 0;
    return failed != 0;
}
