// SPDX-License-Identifier: GPL-2.0-or-later
// Calling the function that a preloaded one stands in for.
#pragma once

#include <dlfcn.h>

#define NEXT(function)                                                                             \
    __extension__({                                                                                \
        static __typeof__(function) *next;                                                         \
        if (!next)                                                                                 \
            *(void **)&next = dlsym(RTLD_NEXT, #function);                                         \
        next;                                                                                      \
    })
