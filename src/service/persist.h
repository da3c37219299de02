// SPDX-License-Identifier: GPL-2.0-or-later
// What is wanted at a start, from papi.conf or the state file, and keeping the state file current.
#pragma once

#include "counting/counting.h"
#include "host/config.h"

struct persist {
    const char *path; // NULL for no state file
    uint64_t config_digest;
    bool stored;       // whether root's stores, and not papi.conf, say what is wanted
    struct text saved; // what the file is known to hold
    struct text loss;  // why what was stored before could not be restored
    int save_error;
};

// Decides what is wanted. Items that cannot be enabled are logged, skipped and kept.
void persist_restore(struct persist *persist, const char *path, const struct config *config,
                     struct counting *counting);
// Call after each store that may have changed what is wanted.
void persist_store(struct persist *persist, const struct counting *counting);
void persist_explain_save_error(const struct persist *persist, struct text *out);
void persist_free(struct persist *persist);
