// SPDX-License-Identifier: GPL-2.0-or-later
// The state file, as it is and with a good checksum added. What is accepted must read back.
#include <inttypes.h>
#include <string.h>

#include "base/word.h"
#include "config/state.h"
#include "fuzz.h"

static bool rewrite(const struct text *in, struct text *out)
{
    struct text why = {0};
    struct state state;
    bool good = !state_parse(&state, text_string(in), in->length, &why);

    assert(good == !why.length);
    if (good)
        state_format(&state, out);
    state_free(&state);
    text_free(&why);
    return good;
}

static void check(const struct text *file)
{
    struct text once = {0}, twice = {0};

    if (rewrite(file, &once)) {
        bool good = rewrite(&once, &twice);

        assert(good && strcmp(text_string(&once), text_string(&twice)) == 0);
    }
    text_free(&once);
    text_free(&twice);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct text file = {0};

    text_add_bytes(&file, (const char *)data, size);
    check(&file);
    text_add(&file, "checksum %016" PRIx64 "\n", word_hash(file.bytes, file.length));
    check(&file);
    text_free(&file);
    return 0;
}
