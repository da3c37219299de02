// SPDX-License-Identifier: GPL-2.0-or-later
// pmdapapi: a Performance Co-Pilot agent for hardware performance counters.
#include <malloc.h>
#include <signal.h>

#include "base/log.h"
#include "cli/check.h"
#include "cli/list.h"
#include "domain.h"
#include "host/log_file.h"
#include "pcp/agent.h"
#include "verify/verify.h"

enum { EXIT_USAGE = 2, HEAP_KEPT = 8 << 20 };

// The first five are in the order of their long options. Of two that fit, --ver takes the first.
enum mode { MODE_LIST, MODE_CHECK, MODE_VERSION, MODE_VERIFY, MODE_HELP, MODE_SERVE };

struct options {
    enum mode mode;
    const char *user;
    char *const *words; // what --list looks for, or the selection of --verify
    size_t word_count;
    bool countable;
    char config[MAXPATHLEN], state[MAXPATHLEN];
};

static pmLongOptions long_options[] = {
    {"list", 0, 0, NULL, NULL},
    {"check", 0, 0, NULL, NULL},
    {"version", 0, 0, NULL, NULL},
    {"verify", 0, 0, NULL, NULL},
    {"help", 0, 0, NULL, NULL},
    {"countable", 0, 'C', NULL, NULL},
    {"config", 1, 'c', "CONFIG", NULL},
    {"state", 1, 's', "STATE", NULL},
    PMDAOPT_DEBUG,
    PMDAOPT_DOMAIN,
    PMDAOPT_LOGFILE,
    PMDAOPT_USERNAME,
    PMDA_OPTIONS_END,
};

static void print_usage(FILE *out, const struct options *options)
{
    fprintf(out,
            "Usage: pmdapapi [options]                serve pmcd, which starts it so\n"
            "       pmdapapi --list [TEXT]            list events, or those with all its words\n"
            "       pmdapapi --check [-c CONFIG]      check this machine and the configuration\n"
            "       pmdapapi --verify [SELECTION]     count known workloads, and judge the counts\n"
            "       pmdapapi --version | --help\n"
            "\n"
            "Options:\n"
            "  --countable with --list, only what this machine can count\n"
            "  -c CONFIG   configuration file (%s)\n"
            "  -s STATE    state file (%s)\n"
            "  -U USER     user to run as (%s)\n"
            "  -d DOMAIN   metrics domain number (%d)\n"
            "  -l LOG      log file (hwpapi.log)\n"
            "  -D DEBUG    PCP debug options; appl0 logs every store\n",
            options->config, options->state, options->user, PAPI);
}

static bool parse_options(struct options *options, int argc, char **argv, pmdaInterface *dispatch)
{
    pmdaOptions parser = {.short_options = "Cc:D:d:l:s:U:", .long_options = long_options};
    char *default_user;

    pmGetUsername(&default_user);
    options->mode = MODE_SERVE;
    pmsprintf(options->config, MAXPATHLEN, "%s/hwpapi/papi.conf", pmGetConfig("PCP_SYSCONF_DIR"));
    pmsprintf(options->state, MAXPATHLEN, "%s/config/pmda/papi.state", pmGetConfig("PCP_VAR_DIR"));
    for (int option; (option = pmdaGetOptions(argc, argv, &parser, dispatch)) != EOF;) {
        if (option == 'c' || option == 's')
            pmstrncpy(option == 'c' ? options->config : options->state, MAXPATHLEN, parser.optarg);
        else if (option == 'C')
            options->countable = true;
        else if (option == 0)
            options->mode = (enum mode)parser.index;
    }
    options->user = parser.username ? parser.username : default_user;
    options->words = argv + parser.optind;
    if (options->mode == MODE_LIST || options->mode == MODE_VERIFY)
        for (; parser.optind < argc; parser.optind++)
            options->word_count++;
    if (parser.optind < argc && !parser.errors)
        pmprintf("pmdapapi: unexpected argument \"%s\"\n", argv[parser.optind]);
    pmflush();
    return !parser.errors && parser.optind >= argc;
}

static void log_to_pcp(int priority, const char *line)
{
    pmNotifyErr(priority, "%s", line);
}

static void open_log(pmdaInterface *dispatch)
{
    static char usual[] = "hwpapi.log";
    pmdaExt *pmda = dispatch->version.any.ext;

    // pmdaDaemon could set this default, but it leaks its copy when -l gives another name.
    if (!pmda->e_logfile)
        pmda->e_logfile = usual;
    // pmdaOpenLog removes whatever has that name, even a device, and creates a plain file.
    if (log_file_is_replaceable(pmda->e_logfile))
        pmdaOpenLog(dispatch);
    else
        log_file_append_to(pmda->e_logfile);
    log_to(log_to_pcp);
}

static int serve(struct service *service, const struct options *options, pmdaInterface *dispatch,
                 struct text *why)
{
    if (service_drop_privileges(service, options->user, why))
        return EXIT_FAILURE;
    // pmcd waits only 3 s for the handshake, so what may be slow comes after it.
    int error = agent_connect(dispatch, service);
    if (!error) {
        service_restore(service, options->state);
        error = agent_serve(dispatch);
    }
    agent_close();
    if (error)
        return text_fail(why, EXIT_FAILURE, "cannot serve pmcd, which should start the agent: %s",
                         pmErrStr(error));
    return EXIT_SUCCESS;
}

static int run(const struct options *options, pmdaInterface *dispatch, struct text *why)
{
    static struct service service;
    int status;

    if (service_open(&service, options->config, why))
        return EXIT_FAILURE;
    if (options->mode == MODE_LIST)
        status = list_events(&service, options->words, options->word_count, options->countable);
    else if (options->mode == MODE_CHECK)
        status = check_machine(&service, options->config);
    else if (options->mode == MODE_VERIFY)
        status = verify_machine(&service, options->words, options->word_count, why);
    else
        status = serve(&service, options, dispatch, why);
    service_close(&service);
    return status;
}

int main(int argc, char **argv)
{
    static struct options options;
    static pmdaInterface dispatch;
    struct text why = {0};

    pmSetProgname(argv[0]);
    pmdaDaemon(&dispatch, PMDA_INTERFACE_7, pmGetProgname(), PAPI, NULL, NULL);
    if (!parse_options(&options, argc, argv, &dispatch)) {
        print_usage(stderr, &options);
        return EXIT_USAGE;
    }
    if (options.mode == MODE_HELP) {
        print_usage(stdout, &options);
        return EXIT_SUCCESS;
    }
    if (options.mode == MODE_VERSION) {
        puts("pmdapapi " VERSION);
        return EXIT_SUCCESS;
    }
    if (options.mode == MODE_SERVE) {
        // A limit on file size must cost only the log line or the save.
        signal(SIGXFSZ, SIG_IGN);
        // Or a large machine's replies would be given back to the kernel after every fetch.
        mallopt(M_MMAP_THRESHOLD, HEAP_KEPT);
        mallopt(M_TRIM_THRESHOLD, HEAP_KEPT);
        open_log(&dispatch);
    }
    int status = run(&options, &dispatch, &why);
    if (why.length)
        fprintf(stderr, "pmdapapi: %s\n", text_string(&why));
    text_free(&why);
    return status;
}
