/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The metrics domain. PCP's own preprocessor reads this file too, and knows no other comments. */
#define PAPI 382
