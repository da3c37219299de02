// SPDX-License-Identifier: GPL-2.0-or-later
#include "config/writer.h"

#include <assert.h>
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

void writer_open(struct writer *writer, const char *path, int peer)
{
    *writer = (struct writer){.path = path, .peer = peer, .done = eventfd(0, EFD_CLOEXEC)};
    file_remove_drafts(path);
}

static void end_thread(struct writer *writer)
{
    pthread_join(writer->thread, NULL);
    close(writer->draft_fd);
    writer->busy = false;
}

void writer_close(struct writer *writer)
{
    if (writer->busy)
        end_thread(writer);
    close(writer->done);
    text_free(&writer->content);
    text_free(&writer->next);
}

static void move(struct text *to, struct text *from)
{
    text_free(to);
    *to = *from;
    *from = (struct text){0};
}

void writer_assume(struct writer *writer, struct text *content)
{
    assert(!writer->busy);
    move(&writer->content, content);
}

static bool hung_up(int peer)
{
    struct pollfd source = {.fd = peer};

    return poll(&source, 1, 0) > 0;
}

// pmcd closes the pipe before it starts a new agent, and that one removes all drafts before it
// reads the file. So however long this process is stopped, it cannot replace the new agent's file.
static int replace(const struct writer *writer)
{
    int error = file_write_durably(writer->draft_fd, &writer->content);

    if (error)
        return error;
    if (hung_up(writer->peer))
        return -EPIPE;
    return rename(writer->draft, writer->path) < 0 ? -errno : 0;
}

static void *run(void *argument)
{
    struct writer *writer = argument;

    writer->outcome = replace(writer);
    if (writer->outcome)
        unlink(writer->draft);
    eventfd_write(writer->done, 1);
    return NULL;
}

static int start_thread(struct writer *writer)
{
    writer->draft_fd = writer->done < 0 ? -EMFILE : file_open_draft(writer->path, writer->draft);
    if (writer->draft_fd < 0)
        return writer->draft_fd;
    int error = pthread_create(&writer->thread, NULL, run, writer);
    if (error) {
        close(writer->draft_fd);
        unlink(writer->draft);
    }
    return -error;
}

static void start_next(struct writer *writer)
{
    bool same = strcmp(text_string(&writer->next), text_string(&writer->content)) == 0;

    assert(!writer->busy);
    move(&writer->content, &writer->next);
    if (same && !writer->error)
        return;
    int error = start_thread(writer);
    if (error)
        writer->error = error;
    writer->busy = !error;
}

void writer_collect(struct writer *writer)
{
    eventfd_t ignored;

    assert(writer->busy);
    end_thread(writer);
    eventfd_read(writer->done, &ignored);
    writer->error = writer->outcome;
    if (writer->next.length)
        start_next(writer);
}

void writer_write(struct writer *writer, struct text *content, uint64_t deadline)
{
    struct pollfd done = {.fd = writer->done, .events = POLLIN};

    assert(content->length);
    move(&writer->next, content);
    if (!writer->busy)
        start_next(writer);
    for (uint64_t now; writer->busy && (now = clock_now()) < deadline;) {
        int ready = poll(&done, 1, (int)((deadline - now) / MILLISECOND));

        if (ready > 0)
            writer_collect(writer);
        else if (!ready || errno != EINTR)
            return;
    }
}
