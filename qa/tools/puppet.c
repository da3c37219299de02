// SPDX-License-Identifier: GPL-2.0-or-later
// Makes the perf system calls that standard input asks for, so that the simulated kernel and a real
// one can be put the same questions. Each line gets one in reply: numbers, or the name of an error.
//
//   open TYPE CONFIG CPU LEADER FLAGS    the descriptor; LEADER may be -1
//   read FD                              members, time enabled, time running, and each count
//   start FD, stop FD, close FD          0
//
// FLAGS are letters: d disabled, p pinned, and u, k, h, G, H to exclude those, as perf names them.
#include <errno.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static long next_number(char **rest)
{
    return strtol(*rest, rest, 0);
}

static long open_event(char *rest)
{
    struct perf_event_attr attr = {.size = sizeof attr,
                                   .read_format = PERF_FORMAT_GROUP |
                                                  PERF_FORMAT_TOTAL_TIME_ENABLED |
                                                  PERF_FORMAT_TOTAL_TIME_RUNNING};

    attr.type = (uint32_t)next_number(&rest);
    attr.config = (uint64_t)next_number(&rest);
    long cpu = next_number(&rest), leader = next_number(&rest);
    attr.disabled = strchr(rest, 'd') != NULL;
    attr.pinned = strchr(rest, 'p') != NULL;
    attr.exclude_user = strchr(rest, 'u') != NULL;
    attr.exclude_kernel = strchr(rest, 'k') != NULL;
    attr.exclude_hv = strchr(rest, 'h') != NULL;
    attr.exclude_guest = strchr(rest, 'G') != NULL;
    attr.exclude_host = strchr(rest, 'H') != NULL;
    return syscall(SYS_perf_event_open, &attr, -1, cpu, leader, PERF_FLAG_FD_CLOEXEC);
}

static void reply(long result)
{
    if (result < 0)
        puts(strerrorname_np(errno));
    else
        printf("%ld\n", result);
}

static void read_event(int fd)
{
    uint64_t words[64];
    ssize_t size = read(fd, words, sizeof words);

    if (size < 0) {
        reply(size);
        return;
    }
    for (size_t i = 0; i < (size_t)size / sizeof *words; i++)
        printf("%" PRIu64 " ", words[i]);
    putchar('\n');
}

static void obey(const char *word, char *rest)
{
    if (strcmp(word, "open") == 0)
        reply(open_event(rest));
    else if (strcmp(word, "read") == 0)
        read_event((int)next_number(&rest));
    else if (strcmp(word, "start") == 0)
        reply(ioctl((int)next_number(&rest), PERF_EVENT_IOC_ENABLE, 0));
    else if (strcmp(word, "stop") == 0)
        reply(ioctl((int)next_number(&rest), PERF_EVENT_IOC_DISABLE, 0));
    else if (strcmp(word, "close") == 0)
        reply(close((int)next_number(&rest)));
    else
        puts("?");
}

int main(void)
{
    for (char line[256]; fgets(line, sizeof line, stdin); fflush(stdout)) {
        char *rest = line;
        const char *word = strsep(&rest, " ");

        obey(word, rest ? rest : line);
    }
    return 0;
}
