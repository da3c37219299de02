// SPDX-License-Identifier: GPL-2.0-or-later
// Instance ids that come from names, and so are the same after a restart with nothing saved.
#pragma once

#include "pcp/pcp.h"

// Gives each instance its id. Where two names hash alike, the newcomer is hashed again, and keeps
// that id for as long as it stays: no id passes from one name to another between `before` and now.
// `rehashes` is the most that any has needed so far.
void ids_assign(pmdaIndom *indom, const pmdaIndom *before, unsigned *rehashes);
