// SPDX-License-Identifier: GPL-2.0-or-later
#include "host/privilege.h"

#include <errno.h>
#include <pwd.h>
#include <string.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/alloc.h"

#ifndef CAP_PERFMON
#define CAP_PERFMON 38
#endif

// Makes `capability`, or none for NULL, the only one in the effective set and in the set `flag`.
static int keep_only(cap_flag_t flag, const cap_value_t *capability)
{
    cap_t sets = cap_get_proc();

    if (!sets)
        return -errno;
    cap_clear_flag(sets, CAP_INHERITABLE);
    cap_clear_flag(sets, CAP_EFFECTIVE);
    cap_clear_flag(sets, flag);
    if (capability) {
        cap_set_flag(sets, flag, 1, capability, CAP_SET);
        cap_set_flag(sets, CAP_EFFECTIVE, 1, capability, CAP_SET);
    }
    int error = cap_set_proc(sets) ? -errno : 0;
    cap_free(sets);
    return error;
}

// Changes the user and the groups. The capabilities stay permitted, but none is effective.
static int become(const struct passwd *user)
{
    // A container may withhold the capability to do this; no_new_privs then does the same job.
    for (cap_value_t capability = 0; CAP_IS_SUPPORTED(capability); capability++)
        cap_drop_bound(capability);
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || cap_setgroups(user->pw_gid, 1, &user->pw_gid) ||
        cap_setuid(user->pw_uid))
        return -errno;
    return 0;
}

// CAP_SYS_ADMIN is needed before Linux 5.8, and where perf_event_paranoid is 3.
static int keep_least(privilege_trial *trial, const void *context)
{
    static const cap_value_t candidates[] = {CAP_PERFMON, CAP_SYS_ADMIN};

    for (size_t i = 0; i < COUNT_OF(candidates); i++)
        if (CAP_IS_SUPPORTED(candidates[i]) && keep_only(CAP_EFFECTIVE, &candidates[i]) == 0 &&
            trial(context))
            return keep_only(CAP_PERMITTED, &candidates[i]);
    return keep_only(CAP_PERMITTED, NULL);
}

int privilege_drop(const char *user, privilege_trial *trial, const void *context, struct text *why)
{
    if (geteuid() != 0)
        return 0;
    const struct passwd *entry = getpwnam(user);
    int error = entry ? become(entry) : -ENOENT;
    if (!error)
        error = keep_least(trial, context);
    if (!error)
        return 0;
    text_add(why, "cannot run as user \"");
    text_add_escaped(why, user, strlen(user));
    return text_fail(why, error, "\": %s",
                     entry ? strerror(-error) : "no such user; name another with -U");
}

void privilege_raise_descriptor_limit(void)
{
    struct rlimit limit = {0};

    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

uint64_t privilege_descriptors(void)
{
    struct rlimit limit = {0};

    getrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur;
}
