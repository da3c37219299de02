// SPDX-License-Identifier: GPL-2.0-or-later
// papi.control.watch: a local client has a cgroup of its own counted for as long as it stays
// connected. `pcp papi -- COMMAND` uses it. Nothing is stored, so nothing is left to undo.
#pragma once

#include "base/text.h"

// Takes a cgroup's path, or "" for none. Returns 0 or one of PCP's errors.
int watching_store(int context, const char *path, struct text *why);
// Call when a client has been forgotten.
void watching_follow_clients(void);
