// SPDX-License-Identifier: GPL-2.0-or-later
// Answering a fetch: a value for each instance that the client asked for, and that has one.
#pragma once

#include "pcp/pcp.h"

int fetch_metrics(int count, pmID *pmids, pmdaResult **result, pmdaExt *pmda);
