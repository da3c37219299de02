// SPDX-License-Identifier: GPL-2.0-or-later
// SIGHUP, as a descriptor for poll.
#pragma once

#include <stdbool.h>

// From now on the signal does not end the process, but makes the descriptor readable.
int sighup_catch(void);
// Whether any has come since the last call.
bool sighup_take(void);
