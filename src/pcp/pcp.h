// SPDX-License-Identifier: GPL-2.0-or-later
// PCP's headers, the same for PCP 6 and 7.
#pragma once

#include <pcp/pmapi.h>

#include <pcp/pmda.h>

// PCP 7 gave pmResult a new shape, and kept the old one for agents under this name.
#ifndef pmdaResult
#define pmdaResult pmResult
#endif
