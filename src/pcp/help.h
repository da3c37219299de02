// SPDX-License-Identifier: GPL-2.0-or-later
// Help texts: the presets' from libpapi, the rest from the file `help`, which is compiled in.
#pragma once

#include "pcp/pcp.h"

int help_text(int identifier, int type, char **text, pmdaExt *pmda);
