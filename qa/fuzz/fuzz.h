// SPDX-License-Identifier: GPL-2.0-or-later
// libFuzzer's entry point.
#pragma once

#include <assert.h>
#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
