// SPDX-License-Identifier: GPL-2.0-or-later
// Explains a refusal whose cause is something that the machine lacks: a PMU, its driver, or perf.
#pragma once

#include "base/text.h"
#include "host/machine.h"

// For the PMU of PMU/TERMS/. Returns -ENODEV, or -EPERM for a PMU that samples and cannot count.
int missing_pmu(const struct machine *machine, const char *name, struct text *why);
// If the event is named like those of a PMU that the kernel lacks, says which PMU and driver.
bool missing_driver(const struct machine *machine, const char *event, struct text *why);
// If the vendors' event names are not available on this machine, adds "; " and the cause.
void missing_vendor_names(const struct machine *machine, struct text *why);
