// SPDX-License-Identifier: GPL-2.0-or-later
#include "engine/errors.h"

#include <string.h>

#include "host/machine.h"

void explain_no_pmu(struct text *out)
{
    text_add(out, "this machine has no hardware counters (most likely a VM without a virtual PMU; "
                  "give it one); kernel events such as page-faults still work");
}

void explain_error(int error, struct text *out)
{
    if (error == -EACCES || error == -EPERM)
        text_add(out,
                 "the agent lacks the privilege to count (kernel.perf_event_paranoid is %d); start "
                 "it as root by restarting pmcd, and in a container grant CAP_PERFMON and allow "
                 "perf_event_open",
                 machine_paranoia());
    else if (error == -ENOSYS)
        text_add(out, "this kernel has no perf events; boot one with CONFIG_PERF_EVENTS");
    else if (error == NO_CPU)
        text_add(out, "no CPU that the agent may use is online; see cpus in papi.conf");
    else if (error == -ETIME)
        text_add(out, "the kernel is slow to open counters, and has not been asked about all of "
                      "these yet; try again in a few seconds");
    else if (error == -EBUSY)
        text_add(out,
                 "another user has the PMU to itself; stop it, or wait until it is done. If that "
                 "is a KVM "
                 "guest with a mediated PMU, counting inside guests conflicts with it: store 0 in "
                 "papi.control.guests, and disable events with :G");
    else if (error == -EMFILE || error == -ENFILE)
        text_add(out, "the agent is out of descriptors; raise LimitNOFILE for pmcd");
    else if (error == -E2BIG)
        text_add(out, "the selection needs more counters at once than there are; select fewer "
                      "events, or store 1 in papi.control.multiplex and use engine = auto");
    else if (error == -ENOSPC)
        text_add(out, "something else holds counters that are needed; stop it, or the NMI watchdog "
                      "with sysctl kernel.nmi_watchdog=0");
    else
        text_add(out, "%s; the kernel's log may say more", strerror(-error));
}
