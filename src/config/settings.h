// SPDX-License-Identifier: GPL-2.0-or-later
// The settings that papi.conf, the state file and pmstore have in common.
#pragma once

#include <stdbool.h>

#include "base/text.h"

enum domain { DOMAIN_ALL, DOMAIN_USER, DOMAIN_KERNEL };
enum engine_choice { ENGINE_AUTO, ENGINE_PAPI, ENGINE_PERF };

const char *domain_name(enum domain domain);
int domain_parse(enum domain *domain, const char *word, struct text *why);
const char *engine_choice_name(enum engine_choice choice);
int engine_choice_parse(enum engine_choice *choice, const char *word, struct text *why);
// 0 or 1. `setting` is its name, for the message.
int switch_parse(bool *on, const char *setting, const char *word, struct text *why);
