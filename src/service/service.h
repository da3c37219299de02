// SPDX-License-Identifier: GPL-2.0-or-later
// All of the agent that does not depend on PCP, from its start to its end.
#pragma once

#include "host/hotplug.h"
#include "service/change.h"
#include "service/persist.h"

struct service {
    struct config config;
    struct machine machine;
    struct hotplug hotplug;
    struct counting counting;
    struct persist persist;
};

// Reads papi.conf, looks at the machine and starts the libraries. Nothing is wanted yet.
int service_open(struct service *service, const char *config_path, struct text *why);
int service_drop_privileges(struct service *service, const char *user, struct text *why);
// Wants what the state file, which may be NULL, or papi.conf says. service_work opens it.
void service_restore(struct service *service, const char *state_path);
void service_close(struct service *service);

// Commits the change and saves the result.
int service_commit(struct service *service, struct change *change, struct text *why);
// How long poll may wait before service_work is due, in milliseconds; -1 for ever.
int service_timeout(const struct service *service);
// `news` says whether the hotplug descriptor is readable.
void service_work(struct service *service, bool news);
