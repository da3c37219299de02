// SPDX-License-Identifier: GPL-2.0-or-later
// The "Label:  value" rows that --check and --verify print.
#pragma once

#include "base/text.h"

// Prints the text, or `if_empty` in its place, and leaves it empty.
void summary_print_row(const char *label, struct text *text, const char *if_empty);
