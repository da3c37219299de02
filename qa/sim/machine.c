// SPDX-License-Identifier: GPL-2.0-or-later
// The rest of the simulated machine: its files in /sys and /proc, its uevents, and its processor.
#undef _FORTIFY_SOURCE
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/netlink.h>
#include <perfmon/pfmlib.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "next.h"

// A file under SIM_DIR/sys or SIM_DIR/proc takes the place of the real one.
static const char *redirect(const char *path, char simulated[PATH_MAX])
{
    if (strncmp(path, "/sys/", 5) != 0 && strncmp(path, "/proc/sys/", 10) != 0)
        return path;
    snprintf(simulated, PATH_MAX, "%s%s", getenv("SIM_DIR"), path);
    return NEXT(access)(simulated, F_OK) == 0 ? simulated : path;
}

int access(const char *path, int mode)
{
    char simulated[PATH_MAX];

    return NEXT(access)(redirect(path, simulated), mode);
}

int open(const char *path, int flags, ...)
{
    char simulated[PATH_MAX];
    va_list list;

    va_start(list, flags);
    mode_t mode = va_arg(list, mode_t);
    va_end(list);
    return NEXT(open)(redirect(path, simulated), flags, mode);
}

FILE *fopen(const char *path, const char *mode)
{
    char simulated[PATH_MAX];

    return NEXT(fopen)(redirect(path, simulated), mode);
}

DIR *opendir(const char *path)
{
    char simulated[PATH_MAX];

    return NEXT(opendir)(redirect(path, simulated));
}

int scandir(const char *path, struct dirent ***names, int (*filter)(const struct dirent *),
            int (*compare)(const struct dirent **, const struct dirent **))
{
    char simulated[PATH_MAX];

    return NEXT(scandir)(redirect(path, simulated), names, filter, compare);
}

static int uevent_socket = -1;

// The test sends uevents to SIM_DIR/uevents.
int socket(int family, int type, int protocol)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    if (family != AF_NETLINK || protocol != NETLINK_KOBJECT_UEVENT)
        return NEXT(socket)(family, type, protocol);
    int fd = NEXT(socket)(AF_UNIX, type, 0);
    snprintf(address.sun_path, sizeof address.sun_path, "%s/uevents", getenv("SIM_DIR"));
    unlink(address.sun_path);
    if (bind(fd, (struct sockaddr *)&address, sizeof address))
        abort();
    return uevent_socket = fd;
}

int bind(int fd, __CONST_SOCKADDR_ARG address, socklen_t size)
{
    return fd == uevent_socket ? 0 : NEXT(bind)(fd, address, size);
}

// libpfm4 can be forced to one table only. SIM_SECOND_TABLE makes it report another as present.
pfm_err_t pfm_get_pmu_info(pfm_pmu_t id, pfm_pmu_info_t *info)
{
    const char *second = getenv("SIM_SECOND_TABLE");
    pfm_err_t error = NEXT(pfm_get_pmu_info)(id, info);

    if (!error && second && strcmp(info->name, second) == 0)
        info->is_present = 1;
    return error;
}
