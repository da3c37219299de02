// SPDX-License-Identifier: GPL-2.0-or-later
// pmdapapi --verify: counts workloads of a known size, and reports whether the numbers are right.
#pragma once

#include "service/service.h"

// `words` make up the selection. Returns the exit status.
int verify_machine(struct service *service, char *const *words, size_t count, struct text *why);
