// SPDX-License-Identifier: GPL-2.0-or-later
// The state file: reading it at the start, whether it wins over papi.conf, and keeping it current.
#pragma once

#include "config/writer.h"
#include "counting/counting.h"
#include "service/papiconf.h"

struct persist {
    const char *path; // NULL for no state file
    bool stored;      // whether root's stores, and not papi.conf, say what is wanted
    // Two digests of the papi.conf that was in force when root stored. They differ after a reload
    // has kept old values, which the next start will not know.
    uint64_t reload_digest, start_digest;
    bool config_sets_guests;
    struct text loss; // why what was stored before could not be restored
    struct writer writer;
    int save_error; // the writer's when it was last logged, so that a lasting one is logged once
};

// Reads the file into `state`, and hands its ids to the catalog. `peer` is the pipe from pmcd.
void persist_open(struct persist *persist, const char *path, int peer, struct counting *counting,
                  struct state *state);
void persist_close(struct persist *persist);
// What the file would hold now, but for the ids. Free it with state_free.
struct state persist_snapshot(const struct persist *persist, const struct counting *counting);
// Decides between the state and this papi.conf. Returns whether the state wins.
bool persist_choose(struct persist *persist, const struct state *state,
                    const struct papiconf *papiconf);
// Takes note that root has stored something.
void persist_claim(struct persist *persist);
// Brings the file up to date. Past the deadline, the writing goes on in the background.
void persist_save(struct persist *persist, const struct counting *counting, uint64_t deadline);

// Readable when a save in the background has ended; -1 if there is none.
int persist_descriptor(const struct persist *persist);
// Call when it is readable.
void persist_collect(struct persist *persist);
// Whether what was stored is lost at a restart, because the file cannot be written.
bool persist_failing(const struct persist *persist);
void persist_explain_save_error(const struct persist *persist, struct text *out);
