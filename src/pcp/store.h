// SPDX-License-Identifier: GPL-2.0-or-later
// Storing: only root, and all the values of one request as one change.
#pragma once

#include "pcp/pcp.h"

int store_controls(pmdaResult *request, pmdaExt *pmda);
