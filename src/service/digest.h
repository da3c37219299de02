// SPDX-License-Identifier: GPL-2.0-or-later
// A hash of the values in papi.conf, which tells a real edit from a change of comments, layout,
// order or letter case. It is here and not in config/ because it parses selections and patterns.
//
// State files hold the digest. If a release gave another result for the same papi.conf, the upgrade
// would look like an edit and discard what root had stored.
#pragma once

#include "config/config.h"
#include "selection/syntax.h"

uint64_t digest_config(const struct config *config);
// Equal for two spellings of one item of a selection.
uint64_t digest_item(struct span span);
