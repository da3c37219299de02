// SPDX-License-Identifier: GPL-2.0-or-later
// Workloads that miss the caches, miss the TLB or fault. They differ in the memory that they need.
#pragma once

#include <stdbool.h>

#include "verify/workloads/work.h"

// Each is mapped when it is first needed. A zeroed one is ready for use.
struct memory {
    char *large; // in huge pages, where the kernel has them
    char *blank; // small pages that all show the kernel's one page of zeros
    char *fresh; // small pages that have not been touched
};

// Whether this architecture lets a program empty the caches, which memory_chill needs.
bool memory_can_chill(void);
void memory_free(struct memory *memory);

// Each of these three fails as mmap does, and prepares for one run of a workload below it.
int memory_chill(struct memory *memory);
struct work memory_scatter_loads(struct memory *memory);
struct work memory_scatter_stores(struct memory *memory);
struct work memory_stream_loads(struct memory *memory);
struct work memory_stream_stores(struct memory *memory);

int memory_map_blank(struct memory *memory);
struct work memory_visit_pages(struct memory *memory);

int memory_map_fresh(struct memory *memory);
struct work memory_fault(struct memory *memory);
