// SPDX-License-Identifier: GPL-2.0-or-later
// The benchmark's timed parts.
//
//     fetch N LIST...      fetches each comma-separated list of metrics by turns, N times, and
//                          prints each list's median time in microseconds
//     bare N CONFIG...     the same for one grouped read of those kernel events per CPU
//     paced HERTZ LIST...  fetches each list at that rate by turns, for a second each, and prints
//                          the percentage of a loop on the last CPU that was lost meanwhile
#include <err.h>
#include <pcp/pmapi.h>
#include <sched.h>
#include <sys/wait.h>

#include "bare.h"

enum { NAMES_MAX = 64, WARM_UP = 50 };

static double microseconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// Takes turns in a shuffled order, so that none always follows the same other.
static void race(void (*action)(size_t), size_t runners, size_t count)
{
    double *times = calloc(runners * count, sizeof *times);
    unsigned short seed[3] = {1, 2, 3};

    if (!times)
        err(1, "calloc");
    for (size_t i = 0; count > 1 && i < WARM_UP * runners; i++)
        action(i % runners);
    for (size_t i = 0; i < count; i++) {
        size_t order[NAMES_MAX] = {0};

        for (size_t runner = 0; runner < runners; runner++) {
            size_t place = (size_t)nrand48(seed) % (runner + 1);

            order[runner] = order[place];
            order[place] = runner;
        }
        for (size_t turn = 0; turn < runners; turn++) {
            double start = microseconds();
            action(order[turn]);
            times[order[turn] * count + i] = microseconds() - start;
        }
    }
    for (double *own = times; own < times + runners * count; own += count) {
        qsort(own, count, sizeof *own, compare);
        printf("%f\n", own[count / 2]);
    }
    free(times);
}

static struct list {
    pmID pmids[NAMES_MAX];
    int count;
} lists[NAMES_MAX];

static void fetch(size_t runner)
{
    struct list *list = &lists[runner];
    pmResult *result;
    int error = pmFetch(list->count, list->pmids, &result);

    if (error < 0)
        errx(1, "fetch: %s", pmErrStr(error));
    for (int i = 0; i < list->count; i++)
        if (result->vset[i]->numval <= 0)
            errx(1, "%s has no value", pmIDStr(list->pmids[i]));
    pmFreeResult(result);
}

static void look_up(int count, char **arguments)
{
    int error = pmNewContext(PM_CONTEXT_HOST, "unix:");

    for (struct list *list = lists; list < lists + count; list++, arguments++)
        for (const char *name; error >= 0 && (name = strsep(arguments, ","));)
            error = pmLookupName(1, &name, &list->pmids[list->count++]);
    if (error < 0)
        errx(1, "%s", pmErrStr(error));
}

static void read_groups(__attribute__((unused)) size_t runner)
{
    bare_read();
}

// Time is cut into slots that belong to the lists by turns, so that drift falls on all alike.
struct schedule {
    double start, slot;
    size_t runners;
};

static size_t runner_at(const struct schedule *schedule, double time)
{
    return (size_t)((time - schedule->start) / schedule->slot) % schedule->runners;
}

// A turn of the loop takes some tens of nanoseconds. One of over a microsecond was interrupted,
// and one of over 100 was preempted, which no read of a counter does.
static void print_lost_shares(const struct schedule *schedule)
{
    double lost[NAMES_MAX] = {0}, end = schedule->start + 1e6 * (double)schedule->runners;
    cpu_set_t cpus;

    CPU_ZERO(&cpus);
    CPU_SET((size_t)sysconf(_SC_NPROCESSORS_ONLN) - 1, &cpus);
    if (sched_setaffinity(0, sizeof cpus, &cpus))
        err(1, "sched_setaffinity");
    double last = microseconds();
    while (last < end) {
        double now = microseconds();

        if (last > schedule->start && now - last > 1 && now - last < 100)
            lost[runner_at(schedule, last)] += now - last;
        last = now;
    }
    for (size_t runner = 0; runner < schedule->runners; runner++)
        printf("%f\n", lost[runner] / 1e4);
}

static void pace(size_t runners, size_t hertz)
{
    double period = 1e6 / (double)hertz;
    struct schedule schedule = {microseconds() + 50000, period, runners};
    pid_t loop = fork();

    if (loop == 0) {
        print_lost_shares(&schedule);
        return;
    }
    for (size_t i = 0; i < hertz * runners; i++) {
        double due = schedule.start + ((double)i + 0.25) * period, wait = due - microseconds();

        if (wait > 0)
            usleep((unsigned)wait);
        fetch(runner_at(&schedule, due));
    }
    waitpid(loop, NULL, 0);
}

int main(int argc, char **argv)
{
    size_t count = argc > 3 ? strtoul(argv[2], NULL, 10) : 0;

    if (!count || argc > NAMES_MAX)
        errx(2, "see the top of qa/bench/client.c");
    if (strcmp(argv[1], "bare") == 0) {
        bare_open(argc - 3, argv + 3);
        race(read_groups, 1, count);
        return 0;
    }
    look_up(argc - 3, argv + 3);
    if (strcmp(argv[1], "paced") == 0)
        pace((size_t)argc - 3, count);
    else
        race(fetch, (size_t)argc - 3, count);
    return 0;
}
