// SPDX-License-Identifier: GPL-2.0-or-later
// pmdapapi --check: what this machine can count and why, and whether papi.conf will work.
#pragma once

#include "service/service.h"

// Starts no counter, so it is safe beside a running agent. Returns the exit status.
int check_machine(struct service *service, const char *config_path);
