// SPDX-License-Identifier: GPL-2.0-or-later
// The parameters of a record of papi.cgroup.runs.
#pragma once

// The items of the parameters' PMIDs. Users' archives hold these, so add only at the end.
enum run_parameter {
    RUN_BOOT,
    RUN_ID,
    RUN_PATH,
    RUN_KIND,
    RUN_JOB,
    RUN_STEP,
    RUN_USER,
    RUN_UID,
    RUN_NAME,
    RUN_ACCOUNT,
    RUN_CONTAINER,
    RUN_POD_UID,
    RUN_START,
    RUN_END,
    RUN_CPUS_ALLOWED,
    RUN_TIME,
    RUN_MISSED,
    RUN_EVENT, // these three come once for each event, in this order
    RUN_COUNT,
    RUN_COUNTED_TIME,
    RUN_POD,
    RUN_NAMESPACE,
    RUN_CONTAINER_NAME,
};
