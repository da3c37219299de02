// SPDX-License-Identifier: GPL-2.0-or-later
// Why counting failed and what to do about it, in words for an operator.
#pragma once

#include <errno.h>

#include "base/text.h"

// An error that perf_event_open never gives: there is no online CPU to ask it about.
enum { NO_CPU = -ENOMEDIUM };

// For NO_CPU or an error of the kernel.
void explain_error(int error, struct text *out);
void explain_no_pmu(struct text *out);
