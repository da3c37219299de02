// SPDX-License-Identifier: GPL-2.0-or-later
// Drafts what the files ask for, at a start or a reload.
#pragma once

#include "config/config.h"
#include "service/change.h"

// What is left of the pause that the state file holds, if any.
struct pause restore_pause(const struct state *state);
// Replaces the draft with what papi.conf says, or with what root had stored over it unless
// `stored` is NULL. The draft has no pause.
void restore_draft(struct change *change, const struct config *config, const struct state *stored);
