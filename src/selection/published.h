// SPDX-License-Identifier: GPL-2.0-or-later
// The instances of papi.metric: each selected metric, and the metrics that those refer to.
#pragma once

#include "selection/wanted.h"

struct published_metric {
    char *name;
    char *formula; // over the instance names of the events that are counted for it
    enum granularity granularity;
    // These are NULL for a metric that is only referred to.
    char *unit, *description;
    char *threshold; // also NULL if it has none
};

struct published {
    struct published_metric *list;
    size_t count;
};

struct published published_of(const struct wanted *wanted);
void published_free(struct published *published);
// A formula refers to others by name, so one name must not stand for two.
int published_check_names(const struct wanted *wanted, struct text *why);
