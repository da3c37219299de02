// SPDX-License-Identifier: GPL-2.0-or-later
// How long the agent may work before it answers pmcd, which drops an agent that takes over 5 s.
//
// A request may have been waiting in the pipe while the agent did background work. pmcd's timeout
// has been running since then, so that time is taken off what the request itself may use.
#pragma once

#include "base/clock.h"

// How long one round of background work may keep pmcd, and with it every client, waiting.
#define BACKGROUND_TIME (250 * MILLISECOND)

// Times are by clock_now. Zeroed, no work has been done.
struct budget {
    uint64_t busy_from, busy_until; // the last background work; 0 once a request has followed it
    uint64_t unread_since;          // when a request that is still unread may have arrived
    uint64_t asked_at;              // the same for the request that is being answered; 0 for none
};

// Call these two around background work. The second takes the time at which it began.
void budget_begin_work(struct budget *budget);
void budget_end_work(struct budget *budget, uint64_t began);
void budget_begin_request(struct budget *budget, uint64_t now);
// When to stop working for the present request.
uint64_t budget_deadline(const struct budget *budget);
