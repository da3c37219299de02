// SPDX-License-Identifier: GPL-2.0-or-later
// How the service is doing, for people and for alerts. None of this reads a counter.
#pragma once

#include "service/service.h"

// The values of papi.control.state.
enum report_state { STATE_STOPPED, STATE_RUNNING, STATE_PAUSED, STATE_DEGRADED };

enum report_state report_state(struct service *service);
uint32_t report_pause_left(const struct service *service);
void report_status(struct service *service, struct text *out);
// The presets that this machine can count, as a selection. False if the trials ran out of time.
bool report_presets(struct service *service, struct text *out);

// The diagnosis has two parts. Each adds its findings after `separator`, with their remedies.
// What limits this machine:
void report_limits(struct service *service, const char *separator, struct text *out);
// What is wrong with the files, and what is wanted but does not count:
void report_faults(struct service *service, const char *separator, struct text *out);
