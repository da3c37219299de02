// SPDX-License-Identifier: GPL-2.0-or-later
// papi.conf. Whatever it holds, its problems are reported in printable text.
#include "config/config.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct config config;

    config_parse(&config, (const char *)data, size);
    for (size_t i = 0; i < config.problems.count; i++)
        for (const char *byte = config.problems.lines[i].text; *byte; byte++)
            assert(*byte >= ' ' && *byte <= '~');
    config_free(&config);
    return 0;
}
