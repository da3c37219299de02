// SPDX-License-Identifier: GPL-2.0-or-later
// Small operations on names and numbers as users write them.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The characters of an event's or a PMU's name.
#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."

// What follows `prefix` in `word`, in any letter case; NULL if it does not lead.
const char *word_after(const char *word, const char *prefix);
void word_lower(char *word);
// The position of `word` among `choices`, in any letter case; -1 if absent.
int word_choose(const char *word, const char *const *choices, size_t count);
// Whether a list that is separated by spaces has just that word.
bool word_is_listed(const char *list, const char *word);
// Whether the whole of `word` is a decimal number of at most `max`.
bool word_number(const char *word, uint64_t max, uint64_t *number);
// Whether the whole of `digits` is a hexadecimal number of up to 64 bits.
bool word_hex(const char *digits, uint64_t *number);
// FNV-1a. State files and instance ids depend on its values.
uint64_t word_hash(const char *bytes, size_t length);
