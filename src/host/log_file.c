// SPDX-License-Identifier: GPL-2.0-or-later
// Opens a device, a FIFO or a symbolic link as the log, and leaves it in place.
#include "host/log_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool log_file_is_replaceable(const char *path)
{
    struct stat name, target;

    if (lstat(path, &name) < 0 || S_ISREG(name.st_mode))
        return true;
    return S_ISLNK(name.st_mode) && (name.st_uid != geteuid() || stat(path, &target) < 0);
}

// NULL if log lines may be written there.
static const char *why_unsuitable(const char *path)
{
    struct stat target, replies;

    if (stat(path, &target) < 0)
        return strerror(errno);
    if (S_ISBLK(target.st_mode))
        return "it is a block device";
    if (S_ISFIFO(target.st_mode) && fstat(STDOUT_FILENO, &replies) == 0 &&
        replies.st_dev == target.st_dev && replies.st_ino == target.st_ino)
        return "it is the pipe to pmcd";
    return NULL;
}

static const char *redirect(const char *path)
{
    // Without O_NONBLOCK, a FIFO that nobody reads would stop the agent.
    int fd = open(path, O_WRONLY | O_APPEND | O_NOCTTY | O_NONBLOCK);

    if (fd < 0)
        return strerror(errno);
    if (fd != STDERR_FILENO) {
        dup2(fd, STDERR_FILENO);
        close(fd);
    }
    return NULL;
}

void log_file_append_to(const char *path)
{
    const char *cause = why_unsuitable(path);

    if (cause || (cause = redirect(path)))
        fprintf(stderr, "pmdapapi: cannot log to %s (%s); logging to standard error instead\n",
                path, cause);
}
