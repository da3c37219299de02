// SPDX-License-Identifier: GPL-2.0-or-later
#include "engine/syscall.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "engine/anchors.h"

static unsigned levels_of(const struct scope *scope, enum domain domain)
{
    if (scope->levels)
        return scope->levels;
    return (domain != DOMAIN_KERNEL ? LEVEL_USER : 0) | (domain != DOMAIN_USER ? LEVEL_KERNEL : 0);
}

static void exclude(struct perf_event_attr *attr, const struct scope *scope,
                    const struct site *site)
{
    unsigned levels = levels_of(scope, site->domain);

    attr->exclude_user = !(levels & LEVEL_USER);
    attr->exclude_kernel = !(levels & LEVEL_KERNEL);
    attr->exclude_hv = !(levels & LEVEL_HYPERVISOR) && !site->pmu->no_hypervisor;
    attr->exclude_guest = scope->no_guest || !(scope->guest || site->guests);
    attr->exclude_host = scope->no_host;
}

static int open_counter(const struct site *site, const struct encoding *encoding, enum role role,
                        int leader)
{
    bool leads = leader < 0;
    struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = encoding->type,
        .config = encoding->config,
        .config1 = encoding->config1,
        .config2 = encoding->config2,
        // Only leaders get PERF_FORMAT_GROUP. On some kernels a member that has it gives its
        // leader's value after the CPU has been offline.
        .read_format = leads ? PERF_FORMAT_GROUP : 0,
        .disabled = leads,
        .pinned = role == ROLE_PINNED,
        // It means nothing on a CPU, but without it Arm's kernel leaves a stopped leader out
        // when it checks that the group fits.
        .enable_on_exec = leads,
    };

    // A tracepoint always fires in the kernel, so in the domain "user" it would stay at 0.
    if (encoding->type == PERF_TYPE_TRACEPOINT)
        anchors_hold(encoding->config);
    else if (pmu_is_core_or_software(site->pmu))
        exclude(&attr, &encoding->scope, site);
    if (role != ROLE_MEMBER && role != ROLE_STAND_IN)
        attr.read_format |= PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    long fd = syscall(SYS_perf_event_open, &attr, site->cpu < 0 ? 0 : -1, site->cpu, leader,
                      PERF_FLAG_FD_CLOEXEC);
    if (fd >= 0)
        return (int)fd;
    // Some drivers say ENOSPC of a group that is too large. Here that is kept for counters in use.
    return errno == ENOSPC ? -EINVAL : -errno;
}

int syscall_join_group(const struct site *site, int leader, struct counter *members, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        int fd = open_counter(site, &members[i].native->encoding, ROLE_MEMBER, leader);

        if (fd < 0) {
            syscall_close_group(members, i);
            return fd;
        }
        members[i].fd = fd;
    }
    return 0;
}

// When an event joins a running group, newer kernels reschedule only that event's PMU. cpu-clock
// and task-clock each have a PMU of their own, and would never start. So a dummy event of the
// leader's PMU joins for a moment, which reschedules the whole group.
int syscall_admit_members(const struct site *site, int leader)
{
    struct {
        uint64_t value, enabled, running;
    } join_probe;
    int fd = open_counter(site, &meter_dummy.encoding, ROLE_PROBE, leader);

    if (fd < 0)
        return fd;
    bool runs = read(fd, &join_probe, sizeof join_probe) == sizeof join_probe &&
                (join_probe.running || !join_probe.enabled);
    close(fd);
    return runs ? 0 : -EIO;
}

int syscall_open_group(const struct site *site, struct counter *counters, size_t size,
                       enum role leader)
{
    if (size > GROUP_MAX)
        return -EINVAL;
    int fd = open_counter(site, &counters[0].native->encoding, leader, -1);
    if (fd < 0)
        return fd;
    counters[0].fd = fd;
    int error = syscall_join_group(site, fd, counters + 1, size - 1);
    if (error)
        syscall_close_group(counters, 1);
    return error;
}

void syscall_close_group(struct counter *counters, size_t size)
{
    // The leader goes last: without it, the members would each be scheduled on their own.
    while (size--) {
        if (counters[size].fd >= 0 && counters[size].native->encoding.type == PERF_TYPE_TRACEPOINT)
            anchors_hold(counters[size].native->encoding.config);
        if (counters[size].fd >= 0)
            close(counters[size].fd);
        counters[size].fd = -1;
    }
}

int syscall_start(int leader)
{
    return ioctl(leader, PERF_EVENT_IOC_ENABLE, 0) < 0 ? -errno : 0;
}

void syscall_stop(int leader)
{
    ioctl(leader, PERF_EVENT_IOC_DISABLE, PERF_IOC_FLAG_GROUP);
}

uint64_t syscall_id(int fd)
{
    uint64_t id;

    return ioctl(fd, PERF_EVENT_IOC_ID, &id) < 0 ? 0 : id;
}

int syscall_read_group(int fd, struct group_values *values)
{
    ssize_t got = read(fd, values, sizeof *values);
    size_t head = offsetof(struct group_values, values);

    if (got <= 0)
        return got < 0 ? -errno : -ENOSPC;
    if ((size_t)got < head || (size_t)got != head + values->size * sizeof(uint64_t))
        return -EIO;
    return 0;
}

bool syscall_read_members(const struct counter *counters, size_t size, uint64_t *values)
{
    for (size_t i = 1; i < size; i++)
        if (read(counters[i].fd, &values[i], sizeof *values) != sizeof *values)
            return false;
    return true;
}

bool syscall_refused(int error)
{
    return error == -ENOENT || error == -EINVAL || error == -EOPNOTSUPP || error == -ENOSPC;
}
