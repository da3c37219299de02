// SPDX-License-Identifier: GPL-2.0-or-later
// pmdapapi --list: presets, groups and native events, and whether each can be counted here.
#pragma once

#include "service/service.h"

// Prints those that mention `filter`, in any letter case. Returns the exit status.
int list_events(struct service *service, const char *filter);
