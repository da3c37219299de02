// SPDX-License-Identifier: GPL-2.0-or-later
// Writes what is wanted as a selection, which selects the same when it is stored again.
#pragma once

#include "selection/wanted.h"

// What is wanted on `everywhere` goes without an @.
void readback_selection(const struct wanted *wanted, const struct cpuset *everywhere,
                        struct text *out);
// The same for one metric.
void readback_metric(const struct selected_metric *metric, const struct cpuset *everywhere,
                     struct text *out);
