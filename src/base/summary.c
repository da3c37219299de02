// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/summary.h"

#include <stdio.h>

void summary_print_row(const char *label, struct text *text, const char *if_empty)
{
    printf("%-19s%s\n", label, text->length ? text_string(text) : if_empty);
    text_cut(text, 0);
}
