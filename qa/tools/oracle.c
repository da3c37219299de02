// SPDX-License-Identifier: GPL-2.0-or-later
// Prints what libpapi itself makes of each preset after one second on CPU 0 of the simulated PMU.
// It shares no code with the agent.
#include <dlfcn.h>
#include <err.h>
#include <papi.h>
#include <stdint.h>
#include <stdio.h>

static void check(int code)
{
    if (code != PAPI_OK)
        errx(1, "%s", PAPI_strerror(code));
}

static int attached_set(void)
{
    int set = PAPI_NULL;

    check(PAPI_create_eventset(&set));
    check(PAPI_assign_eventset_component(set, 0));
    check(PAPI_set_opt(PAPI_GRANUL, &(PAPI_option_t){.granularity = {0, set, PAPI_GRN_SYS}}));
    check(PAPI_set_opt(PAPI_CPU_ATTACH, &(PAPI_option_t){.cpu = {set, 0}}));
    check(PAPI_set_opt(PAPI_DOMAIN,
                       &(PAPI_option_t){.domain = {0, set, PAPI_DOM_USER | PAPI_DOM_KERNEL}}));
    return set;
}

int main(void)
{
    void (*advance)(uint64_t);
    int code = (int)PAPI_PRESET_MASK;

    *(void **)&advance = dlsym(RTLD_DEFAULT, "pmu_advance");
    if (!advance || PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT)
        errx(1, "needs the simulated PMU and libpapi");
    ((PAPI_component_info_t *)PAPI_get_component_info(0))->fast_counter_read = 0;
    check(PAPI_enum_event(&code, PAPI_ENUM_FIRST));
    do {
        int set = attached_set();
        char name[PAPI_MAX_STR_LEN];
        long long value;

        if (PAPI_add_event(set, code) == PAPI_OK) {
            check(PAPI_start(set));
            advance(1000000000);
            check(PAPI_stop(set, &value));
            check(PAPI_event_code_to_name(code, name));
            printf("%s %lld\n", name + sizeof "PAPI", value);
        }
        check(PAPI_cleanup_eventset(set));
        check(PAPI_destroy_eventset(&set));
    } while (PAPI_enum_event(&code, PAPI_ENUM_EVENTS) == PAPI_OK);
    return 0;
}
