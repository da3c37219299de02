// SPDX-License-Identifier: GPL-2.0-or-later
#include "cgroups/names.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

#define HEX "0123456789abcdef"

enum { CONTAINER_ID_LENGTH = 64, POD_UID_MIN = 32 };

// Even good UTF-8 is escaped: pmproxy would write it in a form that OpenMetrics does not allow.
void cgroup_escape(struct text *out, const char *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (bytes[i] > ' ' && bytes[i] <= '~')
            text_add_bytes(out, &bytes[i], 1);
        else
            text_add(out, "\\x%02x", (unsigned char)bytes[i]);
}

// The byte that a leading \xNN stands for, or -1. A slash is left encoded: it would be a level.
static int encoded_byte(const char *at)
{
    if (at[0] != '\\' || at[1] != 'x' || !isxdigit((unsigned char)at[2]) ||
        !isxdigit((unsigned char)at[3]))
        return -1;
    int byte = (int)strtol((char[]){at[2], at[3], '\0'}, NULL, 16);
    return byte == '/' ? -1 : byte;
}

char *cgroup_name_of(const char *path)
{
    char *decoded = alloc_string(path);
    struct text name = {0};
    size_t length = 0;

    while (*path) {
        int byte = encoded_byte(path);

        decoded[length++] = (char)(byte < 0 ? *path : byte);
        path += byte < 0 ? 1 : strlen("\\xNN");
    }
    cgroup_escape(&name, decoded, length);
    free(decoded);
    return text_take(&name);
}

// A stretch of the path; `start` is NULL if the path tells nothing.
struct span {
    const char *start;
    size_t length;
};

// Each of these looks at one level of a path, below `parent`, for the value of one label.
typedef struct span label_finder(const char *parent, const char *level);

static bool is_like(const char *level, const char *pattern)
{
    return fnmatch(pattern, level, FNM_EXTMATCH) == 0;
}

static struct span find_unit(__attribute__((unused)) const char *parent, const char *level)
{
    bool found = is_like(level, "?*.@(service|scope|slice|socket|mount|swap)");

    return (struct span){found ? level : NULL, strlen(level)};
}

// ID or RUNTIME-ID, with or without .scope; LXC has names instead.
static struct span find_container(__attribute__((unused)) const char *parent, const char *level)
{
    const char *dash = strrchr(level, '-'), *id = dash ? dash + 1 : level;

    if (is_like(level, "lxc.payload.?*"))
        return (struct span){level + strlen("lxc.payload."),
                             strlen(level) - strlen("lxc.payload.")};
    bool found = strspn(id, HEX) == CONTAINER_ID_LENGTH &&
                 is_like(id + CONTAINER_ID_LENGTH, "?(.scope)") && !strstr(level, "-conmon-");
    return (struct span){found ? id : NULL, CONTAINER_ID_LENGTH};
}

// podUID or kubepods-CLASS-podUID.slice. A static pod's UID has no dashes.
static struct span find_pod(__attribute__((unused)) const char *parent, const char *level)
{
    if (!is_like(level, "@(pod*|*kubepods*-pod*.slice)"))
        return (struct span){0};
    const char *uid =
        *level == 'p' ? level + strlen("pod") : strstr(level, "-pod") + strlen("-pod");
    size_t length = strspn(uid, HEX "-_");
    return (struct span){length >= POD_UID_MIN ? uid : NULL, length};
}

// job_NUMBER, or from Slurm 26.05 the job's unique id.
static struct span find_job(const char *parent, const char *level)
{
    if (!is_like(parent, "*slurmstepd.scope") || !is_like(level, "@(s[0-9A-Z]????????????|job_?*)"))
        return (struct span){0};
    const char *job = *level == 'j' ? level + strlen("job_") : level;
    return (struct span){job, strlen(job)};
}

static void add_label(struct text *json, const char *label, const char *value)
{
    text_separate(json, ",");
    text_add(json, "\"%s\":\"", label);
    for (; *value; value++) {
        if (*value == '"' || *value == '\\')
            text_add_bytes(json, "\\", 1);
        text_add_bytes(json, value, 1);
    }
    text_add_bytes(json, "\"", 1);
}

// The deepest level that tells a value wins.
static void add_found(struct text *json, const char *label, label_finder *find, const char *path)
{
    char *copy = alloc_string(path), *rest;
    const char *parent = "";
    struct text value = {0};

    for (char *level = strtok_r(copy, "/", &rest); level; level = strtok_r(NULL, "/", &rest)) {
        struct span span = find(parent, level);

        if (span.start) {
            text_cut(&value, 0);
            cgroup_escape(&value, span.start, span.length);
        }
        parent = level;
    }
    // In the name of a slice, Kubernetes writes a UID's dashes as underscores.
    for (size_t i = 0; find == find_pod && i < value.length; i++)
        if (value.bytes[i] == '_')
            value.bytes[i] = '-';
    if (value.length)
        add_label(json, label, value.bytes);
    text_free(&value);
    free(copy);
}

void cgroup_labels(struct text *json, const char *path, const char *name)
{
    add_label(json, "cgroup", name);
    add_found(json, "unit", find_unit, path);
    add_found(json, "container", find_container, path);
    add_found(json, "pod_uid", find_pod, path);
    add_found(json, "slurm_job", find_job, path);
}
