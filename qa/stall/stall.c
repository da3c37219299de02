// SPDX-License-Identifier: GPL-2.0-or-later
// A disk that stalls. Preloaded, it holds up fsync or rename for as long as a file of that name is
// in the directory STALL_DIR, and says so by making the file `stalled` there.
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void *stall(const char *call)
{
    char gate[PATH_MAX], sign[PATH_MAX];

    snprintf(gate, sizeof gate, "%s/%s", getenv("STALL_DIR"), call);
    snprintf(sign, sizeof sign, "%s/stalled", getenv("STALL_DIR"));
    if (access(gate, F_OK) == 0)
        close(open(sign, O_WRONLY | O_CREAT | O_CLOEXEC, 0644));
    while (access(gate, F_OK) == 0)
        usleep(10000);
    return dlsym(RTLD_NEXT, call);
}

int fsync(int fd)
{
    int (*real)(int) = __extension__(int (*)(int)) stall("fsync");

    return real(fd);
}

int rename(const char *from, const char *to)
{
    int (*real)(const char *, const char *) =
        __extension__(int (*)(const char *, const char *)) stall("rename");

    return real(from, to);
}
