// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/alloc.h"

#include <stdlib.h>
#include <string.h>

#include "base/log.h"

static void *checked(void *memory)
{
    if (!memory) {
        log_line(LOG_CRIT, "out of memory");
        exit(EXIT_FAILURE);
    }
    return memory;
}

void *alloc_zeroed(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size));
}

void *alloc_resize(void *array, size_t count, size_t size)
{
    return checked(reallocarray(array, count ? count : 1, size));
}

void *alloc_copy(const void *array, size_t count, size_t size)
{
    void *copy = alloc_resize(NULL, count, size);

    return count ? memcpy(copy, array, count * size) : copy;
}

char *alloc_span(const char *bytes, size_t length)
{
    return checked(strndup(bytes, length));
}

char *alloc_string(const char *string)
{
    return checked(strdup(string));
}
