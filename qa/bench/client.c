// SPDX-License-Identifier: GPL-2.0-or-later
// The benchmark's timed parts. Each prints one number.
//
//     fetch N PAUSE_US METRIC...   the median time of N fetches, in microseconds
//     bare N CONFIG...             the same for one grouped read of those kernel events per CPU
//     loop SECONDS                 the percentage of a compute loop's time lost to interruptions
#include <err.h>
#include <linux/perf_event.h>
#include <pcp/pmapi.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

enum { NAMES_MAX = 64, CPUS_MAX = 4096, WARM_UP = 50 };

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

static double median_time(void (*action)(void), size_t count, unsigned pause)
{
    double *times = calloc(count, sizeof *times);

    if (!times)
        err(1, "calloc");
    for (int i = 0; !pause && i < WARM_UP; i++)
        action();
    for (size_t i = 0; i < count; i++) {
        if (pause)
            usleep(pause);
        double start = microseconds();
        action();
        times[i] = microseconds() - start;
    }
    qsort(times, count, sizeof *times, compare);
    double median = times[count / 2];
    free(times);
    return median;
}

static pmID pmids[NAMES_MAX];
static int pmid_count;

static void fetch(void)
{
    pmResult *result;
    int error = pmFetch(pmid_count, pmids, &result);

    if (error < 0)
        errx(1, "fetch: %s", pmErrStr(error));
    for (int i = 0; i < pmid_count; i++)
        if (result->vset[i]->numval <= 0)
            errx(1, "%s has no value", pmIDStr(pmids[i]));
    pmFreeResult(result);
}

static void look_up(int count, char **names)
{
    int error = pmNewContext(PM_CONTEXT_HOST, "unix:");

    pmid_count = count;
    if (error < 0 || (error = pmLookupName(count, (const char **)names, pmids)) < 0)
        errx(1, "%s", pmErrStr(error));
}

static int leaders[CPUS_MAX], cpu_count;

static void read_groups(void)
{
    uint64_t values[3 + NAMES_MAX];

    for (int cpu = 0; cpu < cpu_count; cpu++)
        if (read(leaders[cpu], values, sizeof values) <= 0)
            err(1, "read");
}

static void open_groups(int count, char **configs)
{
    for (; cpu_count < sysconf(_SC_NPROCESSORS_ONLN); cpu_count++) {
        for (int i = 0; i < count; i++) {
            struct perf_event_attr attr = {.size = sizeof attr,
                                           .type = PERF_TYPE_SOFTWARE,
                                           .config = strtoul(configs[i], NULL, 10),
                                           .read_format = PERF_FORMAT_GROUP,
                                           .disabled = i == 0};
            long fd =
                syscall(SYS_perf_event_open, &attr, -1, cpu_count, i ? leaders[cpu_count] : -1, 0);

            if (fd < 0)
                err(1, "perf_event_open");
            if (i == 0)
                leaders[cpu_count] = (int)fd;
        }
        ioctl(leaders[cpu_count], PERF_EVENT_IOC_ENABLE, 0);
    }
}

// A turn takes some tens of nanoseconds. One of over a microsecond was interrupted, and one of over
// 200 was preempted, which no read of a counter does.
static double lost_share(double seconds)
{
    double start = microseconds(), last = start, lost = 0;

    while (last < start + seconds * 1e6) {
        double now = microseconds();

        if (now - last > 1 && now - last < 200)
            lost += now - last;
        last = now;
    }
    return 100 * lost / (last - start);
}

int main(int argc, char **argv)
{
    size_t count = argc > 2 ? strtoul(argv[2], NULL, 10) : 0;

    if (!count || argc > NAMES_MAX)
        errx(2, "see the top of qa/bench/client.c");
    if (strcmp(argv[1], "fetch") == 0 && argc > 4) {
        look_up(argc - 4, argv + 4);
        printf("%f\n", median_time(fetch, count, (unsigned)strtoul(argv[3], NULL, 10)));
    } else if (strcmp(argv[1], "bare") == 0) {
        open_groups(argc - 3, argv + 3);
        printf("%f\n", median_time(read_groups, count, 0));
    } else {
        printf("%f\n", lost_share((double)count));
    }
    return 0;
}
