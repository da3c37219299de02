// SPDX-License-Identifier: GPL-2.0-or-later
// What the process may do: its user, its capabilities and its limit on descriptors.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/text.h"

// Whether the kernel lets the process count, with the capabilities that it has at the call.
typedef bool privilege_trial(const void *context);

// Changes from root to `user` for good. It keeps the weakest single capability with which `trial`
// passes, or none if it passes with none of them. If the process is not root, nothing changes.
int privilege_drop(const char *user, privilege_trial *trial, const void *context, struct text *why);
// Raises the soft limit on descriptors to the hard one.
void privilege_raise_descriptor_limit(void);
// How many descriptors the process may have.
uint64_t privilege_descriptors(void);
