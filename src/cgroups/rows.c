// SPDX-License-Identifier: GPL-2.0-or-later
#include "cgroups/rows.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"

// Another CPU may have looked a row up just before it was withdrawn, and still be adding to it.
#define REST (20 * MILLISECOND)

static uint64_t peek(const __u64 *word)
{
    return __atomic_load_n(word, __ATOMIC_ACQUIRE);
}

// Most words are 0, and only looking at them leaves their cache lines shared.
static uint64_t take(__u64 *word)
{
    return peek(word) ? __atomic_exchange_n(word, 0, __ATOMIC_SEQ_CST) : 0;
}

static void empty(struct rows *rows, unsigned index)
{
    struct row *row = &rows->program->rows[index];
    uint64_t gains[WORDS];
    size_t length = 0;

    for (size_t word = 0; word < rows->width; word++)
        if ((gains[word] = take(&row->words[word])))
            length = word + 1;
    for (size_t depth = 0; depth <= DEPTH_MAX && row->lineage[depth]; depth++) {
        struct cgroup *cgroup = roster_find(rows->roster, row->lineage[depth]);

        for (size_t word = 0; cgroup && word < length; word++)
            cgroup->gains[word] += gains[word];
        if (cgroup && cgroup->gained < length)
            cgroup->gained = length;
    }
}

// The program adds the time last, so a row without any has nothing yet.
static void drain(struct rows *rows, unsigned row)
{
    if (peek(&rows->program->rows[row].words[WORD_TIME]))
        empty(rows, row);
}

void rows_open(struct rows *rows, const struct program *program, struct roster *roster)
{
    rows->program = program;
    rows->roster = roster;
    rows->width = WORD_TIME + 1;
    rows->in_use = alloc_zeroed(program->row_count, sizeof *rows->in_use);
    rows->next = rows->touched = FIRST_OWN_ROW;
    rows->rested_at = 0;
    rows_offer_spares(rows);
}

// No CPU is being charged by now.
void rows_close(struct rows *rows)
{
    rows_drain_all(rows);
    free(rows->in_use);
    rows->in_use = NULL;
}

void rows_widen(struct rows *rows, size_t width)
{
    assert(width <= WORDS);
    if (width > rows->width)
        rows->width = width;
}

// Going round gives a released row the longest rest.
unsigned rows_take(struct rows *rows, const uint64_t lineage[DEPTH_MAX + 1])
{
    unsigned row;

    assert(FIRST_OWN_ROW + rows->taken < rows->program->row_count);
    do {
        row = rows->next;
        rows->next = row + 1 < rows->program->row_count ? row + 1 : FIRST_OWN_ROW;
    } while (rows->in_use[row]);
    if (row == rows->touched)
        rows->touched++;
    drain(rows, row);
    memcpy(rows->program->rows[row].lineage, lineage, (DEPTH_MAX + 1) * sizeof *lineage);
    rows->in_use[row] = true;
    rows->taken++;
    return row;
}

void rows_release(struct rows *rows, unsigned row)
{
    drain(rows, row);
    rows->in_use[row] = false;
    rows->taken--;
}

void rows_drain(struct rows *rows)
{
    for (unsigned row = FIRST_OWN_ROW; row < rows->touched; row++)
        drain(rows, row);
}

void rows_drain_all(struct rows *rows)
{
    rows_notice_spares(rows);
    rows_settle_spares(rows);
    for (unsigned row = FIRST_OWN_ROW; row < rows->touched; row++)
        empty(rows, row);
}

unsigned rows_notice_spares(struct rows *rows)
{
    unsigned noticed = 0;

    for (unsigned i = 0; i < SPARES; i++) {
        if (rows->spares[i] == SPARE_OFFERED &&
            peek(&rows->program->rows[FIRST_SPARE + i].claimant))
            rows->spares[i] = SPARE_NOTICED;
        noticed += rows->spares[i] == SPARE_NOTICED;
    }
    return noticed;
}

// A cgroup that has been found has had its tag replaced. Any other claims a spare anew.
static void withdraw(struct rows *rows, unsigned row)
{
    uint64_t id = rows->program->rows[row].claimant;
    struct tag tag;

    if (program_get(rows->program, MAP_TAGS, &id, &tag) == 0 && tag.row == row)
        program_delete(rows->program, MAP_TAGS, &id);
}

void rows_settle_spares(struct rows *rows)
{
    for (unsigned i = 0; i < SPARES; i++) {
        if (rows->spares[i] == SPARE_NOTICED) {
            withdraw(rows, FIRST_SPARE + i);
            rows->spares[i] = SPARE_SETTLED;
            // Putting off those that wait already could leave the program with none.
            if (rows->rested_at == NEVER)
                rows->rested_at = clock_now() + REST;
        }
        if (rows->spares[i] >= SPARE_SETTLED)
            empty(rows, FIRST_SPARE + i);
    }
}

static void offer(struct rows *rows, uint32_t row)
{
    // The tag is made just after the claim, and so may have come after it was first looked for.
    withdraw(rows, row);
    drain(rows, row);
    rows->program->rows[row].claimant = 0;
    program_put(rows->program, MAP_SPARES, NULL, &row);
    rows->spares[row - FIRST_SPARE] = SPARE_OFFERED;
}

void rows_offer_spares(struct rows *rows)
{
    if (rows->rested_at == NEVER || clock_now() < rows->rested_at)
        return;
    rows->rested_at = NEVER;
    for (unsigned i = 0; i < SPARES; i++) {
        if (rows->spares[i] == SPARE_NEW || rows->spares[i] == SPARE_RESTING)
            offer(rows, FIRST_SPARE + i);
        if (rows->spares[i] == SPARE_SETTLED) {
            rows->spares[i] = SPARE_RESTING;
            rows->rested_at = clock_now() + REST;
        }
    }
}
