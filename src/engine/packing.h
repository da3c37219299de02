// SPDX-License-Identifier: GPL-2.0-or-later
// Sorts definitions into groups that each fit the counters. A pure function: the caller says
// what fits.
#pragma once

#include "engine/meter.h"

// Returns 1 if the request's natives can run at once, 0 if not, or an error.
typedef int packing_oracle(const struct request *request, void *context);

// Sets plan[i] to the group of definition i. Kernel events get a group of their own, and so does
// a definition that fits nowhere.
int packing_plan(const struct request *request, uint16_t *plan, packing_oracle *fits,
                 void *context);
