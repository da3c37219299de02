// SPDX-License-Identifier: GPL-2.0-or-later
// The number of the performance metrics domain. PCP's scripts read it from this file.
#define PAPI 382
