// SPDX-License-Identifier: GPL-2.0-or-later
#include "host/sighup.h"

#include <errno.h>
#include <signal.h>
#include <sys/eventfd.h>

static int signals = -1;

// A signalfd would need the signal blocked in every thread, and libpapi may start some of its own.
static void on_signal(__attribute__((unused)) int number)
{
    int saved = errno;

    eventfd_write(signals, 1);
    errno = saved;
}

int sighup_catch(void)
{
    signals = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    sigaction(SIGHUP, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART}, NULL);
    return signals;
}

bool sighup_take(void)
{
    eventfd_t count;

    return eventfd_read(signals, &count) == 0;
}
