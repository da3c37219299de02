// SPDX-License-Identifier: GPL-2.0-or-later
#include "counting/tally.h"

__extension__ typedef unsigned __int128 wide;

// The balance is kept in these parts of a count, so that rare events are not rounded away.
enum { FRACTIONS = 1 << 16 };

// amount * enabled / running, for intervals of years too.
static tally_balance estimate(tally_balance amount, uint64_t enabled, uint64_t running)
{
    wide size = (wide)(amount < 0 ? -amount : amount);

    size = size / running * enabled + size % running * enabled / running;
    return (tally_balance)(amount < 0 ? -size : size);
}

static tally_balance weigh(const struct formula *formula, const struct sample *sample)
{
    tally_balance sum = 0;

    for (size_t term = 0; term < formula->terms; term++)
        sum += (tally_balance)sample->counts[term] * formula->weights[term];
    return sum * FRACTIONS;
}

// Moves the whole counts of the balance into the total.
static void settle(struct tally *tally, int32_t divisor)
{
    if (tally->balance < FRACTIONS)
        return;
    // Nearly every divisor is 1, and a division this wide is slow.
    wide whole = (wide)tally->balance / FRACTIONS;
    if (divisor > 1)
        whole /= (uint32_t)divisor;
    tally->total += (uint64_t)whole;
    tally->balance -= (tally_balance)whole * divisor * FRACTIONS;
}

void tally_add(struct tally *tally, const struct formula *formula, const struct sample *sample)
{
    tally_balance amount = weigh(formula, sample);

    tally->enabled += sample->enabled;
    tally->running += sample->running;
    tally->unseen += sample->enabled;
    tally->has_run |= sample->running || !sample->rotates;
    if (sample->running) {
        if (tally->unseen > sample->running)
            amount = estimate(amount, tally->unseen, sample->running);
        tally->unseen = 0;
    }
    tally->balance += amount;
    settle(tally, formula->divisor);
}

void tally_reset(struct tally *tally)
{
    tally->total = tally->unseen = 0;
    tally->balance = 0;
}
