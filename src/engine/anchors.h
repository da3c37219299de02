// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps the closing of tracepoints out of the agent's way.
//
// When the last event of a tracepoint is closed, the kernel waits for all CPUs, which takes 50 ms
// or more. With dozens of tracepoints, and several trials of each, pmcd would drop the agent. So
// each tracepoint that is opened or closed gets one more, stopped event, its "anchor", and a thread
// closes those afterwards.
#pragma once

#include <stdint.h>

// Opens an anchor for the tracepoint of that id, unless it has one.
void anchors_hold(uint64_t id);
// Closes all anchors, and returns at once.
void anchors_release(void);
