// SPDX-License-Identifier: GPL-2.0-or-later
// Allocation that ends the process rather than fail: a half-applied store would be worse.
#pragma once

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

void *alloc_zeroed(size_t count, size_t size) __attribute__((returns_nonnull));
void *alloc_resize(void *array, size_t count, size_t size) __attribute__((returns_nonnull));
void *alloc_copy(const void *array, size_t count, size_t size) __attribute__((returns_nonnull));
// A terminated copy of the first `length` bytes.
char *alloc_span(const char *bytes, size_t length) __attribute__((returns_nonnull));
char *alloc_string(const char *string) __attribute__((returns_nonnull));
