// SPDX-License-Identifier: GPL-2.0-or-later
// Who pmcd's clients are, as far as the right to store goes.
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct client {
    bool is_root;
    bool is_local;
};

struct clients {
    struct client *by_context;
    size_t count;
};

void clients_note(struct clients *clients, int context, int attribute, const char *value,
                  int length);
// pmcd gives the number to the next client, of whom it may say nothing.
void clients_forget(struct clients *clients, int context);
bool clients_may_store(const struct clients *clients, int context);
void clients_free(struct clients *clients);
