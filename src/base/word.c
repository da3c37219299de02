// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/word.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

const char *word_after(const char *word, const char *prefix)
{
    size_t length = strlen(prefix);

    return strncasecmp(word, prefix, length) == 0 ? word + length : NULL;
}

void word_lower(char *word)
{
    for (; *word; word++)
        *word = (char)tolower((unsigned char)*word);
}

int word_choose(const char *word, const char *const *choices, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcasecmp(word, choices[i]) == 0)
            return (int)i;
    return -1;
}

bool word_is_listed(const char *list, const char *word)
{
    for (size_t length; *(list += strspn(list, " ")); list += length) {
        length = strcspn(list, " ");
        if (length == strlen(word) && memcmp(list, word, length) == 0)
            return true;
    }
    return false;
}

bool word_number(const char *word, uint64_t max, uint64_t *number)
{
    char *end;

    if (!isdigit((unsigned char)*word))
        return false;
    errno = 0;
    *number = strtoull(word, &end, 10);
    return !*end && !errno && *number <= max;
}

bool word_hex(const char *digits, uint64_t *number)
{
    size_t length = strspn(digits, "0123456789abcdefABCDEF");

    *number = strtoull(digits, NULL, 16);
    return length >= 1 && length <= 16 && !digits[length];
}

uint64_t word_hash(const char *bytes, size_t length)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);

    for (size_t i = 0; i < length; i++)
        hash = (hash ^ (unsigned char)bytes[i]) * UINT64_C(0x100000001b3);
    return hash;
}
