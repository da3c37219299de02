// SPDX-License-Identifier: GPL-2.0-or-later
// The memory that the BPF program shares with the agent.
#pragma once

#include <linux/types.h>

enum {
    DEPTH_MAX = 10, // levels below the root that are told apart
    WORDS = 116,    // figures in a row, which makes it 1 kB
    WORD_TIME = 0,  // the one that holds CPU time
    WORD_NONE = 255,
    TAPS = WORDS, // counters that are read on one CPU
};

// Row 0 is nobody's. The spares follow, and then the rows that the agent hands out.
enum { ROW_NONE, FIRST_SPARE, SPARES = 128, FIRST_OWN_ROW = FIRST_SPARE + SPARES };

// What was charged to one cgroup and not yet taken by the agent. All CPUs add to the same row.
struct row {
    __u64 words[WORDS];
    __u64 lineage[DEPTH_MAX + 1]; // the ids from the root down to the cgroup, then zeros
    __u64 claimant;               // of a spare: the id for which the program has taken it, or 0
};

// What the program knows of one cgroup, by its id.
struct tag {
    __u32 row;      // with ROW_NONE, the nearest ancestor that has a row is charged
    __u32 leads_on; // whether a cgroup below it may be wanted
};

// One counter: its latest reading, and the words to which the steps of its three figures go.
struct tap {
    __u64 count, enabled, running;
    __u8 count_word, enabled_word, running_word;
};

// The counters of one CPU. The first also tells the time.
struct panel {
    __u32 charged; // how many taps are read at a switch; 0 while the CPU is left alone
    __u32 read;    // how many when the agent asks
    struct tap taps[TAPS];
};

// The program's first argument. At a switch the kernel passes 0 or 1.
enum command {
    COMMAND_FLUSH = 2, // charge the running task now
    COMMAND_STOP,      // the same, for the last time
    COMMAND_START,     // take the first readings; the second argument is the panel's `charged`
};
