// SPDX-License-Identifier: GPL-2.0-or-later
#include "counting/budget.h"

#include <stdbool.h>

// Half of pmcd's timeout, because one slot can take over a second to open.
#define REQUEST_TIME (2500 * MILLISECOND)

// Whether background work has only just ended, so that the agent has not slept since.
static bool was_busy_until(const struct budget *budget, uint64_t now)
{
    return budget->busy_until && now - budget->busy_until < 10 * MILLISECOND;
}

void budget_begin_work(struct budget *budget)
{
    budget->asked_at = 0;
}

// The loop works before it answers, so a request that came during one round waits for the next too.
void budget_end_work(struct budget *budget, uint64_t began)
{
    budget->unread_since = was_busy_until(budget, began) ? budget->busy_from : began;
    budget->busy_from = began;
    budget->busy_until = clock_now();
}

void budget_begin_request(struct budget *budget, uint64_t now)
{
    budget->asked_at = was_busy_until(budget, now) ? budget->unread_since : now;
    budget->busy_from = budget->busy_until = 0;
}

uint64_t budget_deadline(const struct budget *budget)
{
    return (budget->asked_at ? budget->asked_at : clock_now()) + REQUEST_TIME;
}
