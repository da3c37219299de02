// SPDX-License-Identifier: GPL-2.0-or-later
// What pmcd has said about each of its clients.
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
// Whether the client has uid 0 and came through the unix socket.
bool clients_is_root(const struct clients *clients, int context);
void clients_free(struct clients *clients);
