// SPDX-License-Identifier: GPL-2.0-or-later
// pmdapapi --list: presets, groups, PMUs and their events, and whether each can be counted here.
#pragma once

#include "service/service.h"

// Prints those that mention all the words, in any order and letter case. Returns the exit status.
int list_events(struct service *service, char *const *words, size_t count, bool countable_only);
