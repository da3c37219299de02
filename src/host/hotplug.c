// SPDX-License-Identifier: GPL-2.0-or-later
#include "host/hotplug.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/netlink.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/word.h"

#define CPU_DEVICE "@/devices/system/cpu/cpu"
#define FOUR_BYTES(a, b, c, d) ((a) << 24 | (b) << 16 | (c) << 8 | (d))

enum { KERNEL_UEVENTS = 1 };

// Keeps the comings and goings of other devices from waking the agent.
static void filter_uevents(int fd)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, FOUR_BYTES('o', 'n', 'l', 'i'), 1, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, FOUR_BYTES('o', 'f', 'f', 'l'), 0, 1),
        BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
        BPF_STMT(BPF_RET | BPF_K, 0),
    };
    struct sock_fprog program = {COUNT_OF(steps), steps};

    setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program);
}

void hotplug_open(struct hotplug *hotplug)
{
    struct sockaddr_nl address = {.nl_family = AF_NETLINK, .nl_groups = KERNEL_UEVENTS};
    int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_KOBJECT_UEVENT);

    *hotplug = (struct hotplug){.fd = fd, .slept = clock_slept()};
    if (fd >= 0 && bind(fd, (struct sockaddr *)&address, sizeof address) == 0) {
        filter_uevents(fd);
        return;
    }
    hotplug->error = -errno;
    hotplug_close(hotplug);
}

static bool note(const char *message, struct cpuset *lost)
{
    const char *number = word_after(message, "offline" CPU_DEVICE);
    uint64_t cpu;

    if (!number || !word_number(number, CPUS_MAX - 1, &cpu))
        return word_after(message, "online" CPU_DEVICE) != NULL;
    cpuset_add(lost, (int)cpu);
    return true;
}

bool hotplug_read(struct hotplug *hotplug, struct cpuset *lost)
{
    for (bool is_about_cpus = false;;) {
        char message[128] = "";

        if (recv(hotplug->fd, message, sizeof message - 1, 0) >= 0) {
            is_about_cpus |= note(message, lost);
        } else if (errno == ENOBUFS) {
            memset(lost, 0xff, sizeof *lost);
            is_about_cpus = true;
        } else {
            return is_about_cpus;
        }
    }
}

bool hotplug_resumed(struct hotplug *hotplug)
{
    int64_t slept = clock_slept();

    if (slept - hotplug->slept < (int64_t)(100 * MILLISECOND))
        return false;
    hotplug->slept = slept;
    return true;
}

void hotplug_close(struct hotplug *hotplug)
{
    if (hotplug->fd >= 0)
        close(hotplug->fd);
    hotplug->fd = -1;
}
