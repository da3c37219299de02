// SPDX-License-Identifier: GPL-2.0-or-later
// One event record of papi.cgroup.runs, as far as it takes to judge it. runs/records.py decodes
// all.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Times are in nanoseconds. What the record lacks is 0.
struct record {
    const char *bytes;
    size_t size;
    size_t events_at; // where the parameters of its events begin
    uint64_t id, start, end, time, missed;
    uint64_t event_count, counted; // how many events it has, and the sum of their counted times
    uint64_t cycles;
    bool has_cycles;
};

// Returns false if the record is damaged, or longer than `room`.
bool record_parse(struct record *record, const char *bytes, size_t room);
bool record_has_same_events(const struct record *a, const struct record *b);
