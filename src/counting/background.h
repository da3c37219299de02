// SPDX-License-Identifier: GPL-2.0-or-later
// The work that the agent's loop does for counting between requests, a little at a time.
#pragma once

#include "counting/counting.h"

// When counting_work next has something to do, by clock_now; NEVER if only a client can cause any.
uint64_t counting_due(const struct counting *counting);
// Works for up to BACKGROUND_TIME: ends a pause, catches up, retries, reads energy, tries presets.
void counting_work(struct counting *counting);
// Call before each request of a client. Sets its deadlines, and does what need not wake an idle
// agent: looks for CPUs and PMUs that came unannounced, and for counters that others have freed.
void counting_attend(struct counting *counting);
