// SPDX-License-Identifier: GPL-2.0-or-later
#include "host/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/word.h"

enum { LINE_LIMIT = 64 * 1024 };

static int read_all(int fd, size_t limit, struct text *content)
{
    char block[4096];
    struct stat status;

    if (fstat(fd, &status) < 0)
        return -errno;
    if (S_ISDIR(status.st_mode))
        return -EISDIR;
    if (!S_ISREG(status.st_mode) && !S_ISCHR(status.st_mode))
        return -EINVAL;
    if ((size_t)status.st_size > limit)
        return -EFBIG;
    for (;;) {
        ssize_t got = read(fd, block, sizeof block);

        if (got <= 0)
            return got < 0 ? -errno : 0;
        if (content->length + (size_t)got > limit)
            return -EFBIG;
        text_add_bytes(content, block, (size_t)got);
    }
}

int file_read(const char *path, size_t limit, struct text *content)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    if (fd < 0)
        return -errno;
    int error = read_all(fd, limit, content);
    close(fd);
    return error;
}

__attribute__((format(printf, 2, 0))) static int read_line(struct text *line, const char *format,
                                                           va_list list)
{
    char path[PATH_MAX];

    vsnprintf(path, sizeof path, format, list);
    int error = file_read(path, LINE_LIMIT, line);
    text_cut(line, strcspn(text_string(line), "\n"));
    return error;
}

int file_read_line(struct text *line, const char *path_format, ...)
{
    va_list list;

    va_start(list, path_format);
    int error = read_line(line, path_format, list);
    va_end(list);
    return error;
}

int file_read_number(int fallback, const char *path_format, ...)
{
    struct text line = {0};
    va_list list;

    va_start(list, path_format);
    int error = read_line(&line, path_format, list);
    va_end(list);
    int number = error || !line.length ? fallback : (int)strtol(text_string(&line), NULL, 10);
    text_free(&line);
    return number;
}

uint64_t file_stamp(const char *path)
{
    struct stat status;

    if (stat(path, &status) < 0)
        return 0;
    uint64_t facts[] = {status.st_ino, (uint64_t)status.st_size, (uint64_t)status.st_mtim.tv_sec,
                        (uint64_t)status.st_mtim.tv_nsec};
    return word_hash((const char *)facts, sizeof facts);
}

static int write_durably(int fd, const char *bytes, size_t length)
{
    while (length) {
        ssize_t written = write(fd, bytes, length);

        if (written < 0)
            return -errno;
        bytes += written;
        length -= (size_t)written;
    }
    return fsync(fd) < 0 ? -errno : 0;
}

static int write_new(const char *path, const struct text *content)
{
    unlink(path);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (fd < 0)
        return -errno;
    int error = write_durably(fd, text_string(content), content->length);
    if (close(fd) < 0 && !error)
        error = -errno;
    return error;
}

// A device or a directory that was named by mistake must stay where it is.
static bool is_special(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && !S_ISREG(status.st_mode);
}

int file_set_aside(const char *path, struct text *aside)
{
    if (is_special(path))
        return -EINVAL;
    for (unsigned number = 1; number == 1 || access(text_string(aside), F_OK) == 0; number++) {
        text_cut(aside, 0);
        text_add(aside, "%s.aside%u", path, number);
    }
    return rename(path, text_string(aside)) < 0 ? -errno : 0;
}

int file_replace(const char *path, const struct text *content)
{
    struct text draft = {0};

    if (is_special(path))
        return -EINVAL;
    text_add(&draft, "%s.new", path);
    int error = write_new(text_string(&draft), content);
    if (!error && rename(text_string(&draft), path) < 0)
        error = -errno;
    if (error)
        unlink(text_string(&draft));
    text_free(&draft);
    return error;
}
