// SPDX-License-Identifier: GPL-2.0-or-later
// A cgroup's name and labels. Any user may choose the bytes of a path; what comes out is text.
#pragma once

#include "base/text.h"

// Adds the bytes, with white space and all that is not printable ASCII as \xNN.
void cgroup_escape(struct text *out, const char *bytes, size_t length);
// The path with systemd's \xNN decoded, as PCP's cgroup metrics have it, and then escaped. The
// caller frees it. Two paths can have one name.
char *cgroup_name_of(const char *path);
// Adds the cgroup's labels to the members of a JSON object.
void cgroup_labels(struct text *json, const char *path, const char *name);
