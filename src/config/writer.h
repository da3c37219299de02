// SPDX-License-Identifier: GPL-2.0-or-later
// Replaces a file from a short-lived thread, so that a slow disk holds up nobody else.
// Whatever happens, the file has either all of its old content or all of the new.
#pragma once

#include <limits.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/text.h"

struct writer {
    const char *path;
    int peer; // a pipe from pmcd. Once it is closed, the file may be a new agent's
    int done; // readable when writer_collect has something to do

    bool busy;           // while set, only the thread may change the fields of this block
    struct text content; // what is being written, or was last
    char draft[PATH_MAX];
    int draft_fd; // the thread opens and closes nothing: the PAPI engine watches descriptor numbers
    int outcome;
    pthread_t thread;

    struct text next; // what waits for the thread; only the latest is kept
    int error;        // of the last write that has ended
};

// Takes the file over from any earlier agent, so call this before reading it.
void writer_open(struct writer *writer, const char *path, int peer);
// Waits for the thread.
void writer_close(struct writer *writer);
// Says what the file holds already, which saves writing the same again. Takes the text.
void writer_assume(struct writer *writer, struct text *content);
// Takes the text, and waits until it is written or clock_now reaches the deadline.
void writer_write(struct writer *writer, struct text *content, uint64_t deadline);
// Takes the thread's result, and starts on what has been waiting.
void writer_collect(struct writer *writer);
