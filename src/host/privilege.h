// SPDX-License-Identifier: GPL-2.0-or-later
// What the process may do: its user, its capabilities and its limit on descriptors.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/text.h"

// Whether the kernel lets the process count, with the capabilities that it has at the call.
typedef bool privilege_trial(const void *context);

// Turns root into `user` for good, with the one least capability that passes `trial`, or with
// none if none does. Leaves any other user as it is.
int privilege_drop(const char *user, privilege_trial *trial, const void *context, struct text *why);
// Raises the soft limit on descriptors to the hard one.
void privilege_raise_descriptor_limit(void);
// How many descriptors the process may have.
uint64_t privilege_descriptors(void);
