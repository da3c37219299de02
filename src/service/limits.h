// SPDX-License-Identifier: GPL-2.0-or-later
// Whether a selection as a whole is within what the agent, the process and the PMU can hold.
#pragma once

#include "counting/counting.h"

// Opens nothing that counts, and so disturbs nothing.
int limits_check(struct counting *counting, const struct wanted *wanted, struct text *why);
// Whether some of its events would be multiplexed even on an idle PMU; if so, says why.
bool limits_estimated(struct counting *counting, const struct wanted *wanted, struct text *why);
// Says why a slot could not open its part of `wanted`.
void limits_explain(struct counting *counting, const struct wanted *wanted,
                    struct open_failure failure, struct text *why);
