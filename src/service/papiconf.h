// SPDX-License-Identifier: GPL-2.0-or-later
// papi.conf as the service needs it: with its patterns checked, and a digest of what it says.
#pragma once

#include "config/config.h"

void papiconf_load(struct config *config, const char *path);
// The patterns of all its good `cgroups` lines.
void papiconf_patterns(const struct config *config, struct text *patterns);
// Of the values, so that comments, layout, order and letter case do not count.
uint64_t papiconf_digest(const struct config *config);
// Whether the file is the very one that was loaded well, so that it need not be read. That matters
// if only root may read it, as the agent could only at its start.
bool papiconf_untouched(const struct config *config, const char *path);
// If the file now says something else than when it was loaded, says so after `separator`.
void papiconf_report_change(const struct config *config, const char *path, const char *separator,
                            struct text *out);
