// SPDX-License-Identifier: GPL-2.0-or-later
#include "counting/silence.h"

#include <linux/perf_event.h>

#include "base/alloc.h"

static const int always_rising_presets[] = {PRESET_TOT_INS, PRESET_TOT_CYC, PRESET_REF_CYC};

static bool is_generic_and_always_rises(const struct encoding *encoding)
{
    uint32_t config = (uint32_t)encoding->config; // the rest names a hybrid processor's PMU

    return encoding->type == PERF_TYPE_HARDWARE &&
           (config == PERF_COUNT_HW_INSTRUCTIONS || config == PERF_COUNT_HW_CPU_CYCLES ||
            config == PERF_COUNT_HW_REF_CPU_CYCLES);
}

static bool is_code_of(const struct event *preset, const struct encoding *encoding)
{
    for (size_t i = 0; i < preset->support_count; i++) {
        const struct definition *definition = preset->supports[i].definition;
        const struct encoding *own = &definition->natives[0].encoding;

        if (definition->formula.terms == 1 && own->type == encoding->type &&
            own->config == encoding->config)
            return true;
    }
    return false;
}

// Whether it moves whenever the CPU does anything, as it must to answer a read.
static bool always_rises(const struct counting *counting, const struct event *event)
{
    const struct definition *definition = event->supports[0].definition;
    const struct encoding *encoding = &definition->natives[0].encoding;
    const struct scope *scope = &encoding->scope;

    if (definition->formula.terms > 1 || scope->no_host ||
        (scope->levels ? !(scope->levels & LEVEL_KERNEL)
                       : counting->wanted.settings.domain == DOMAIN_USER))
        return false;
    for (size_t i = 0; i < COUNT_OF(always_rising_presets); i++) {
        struct event *preset = counting->catalog.events[always_rising_presets[i]];

        probe_define(&counting->probe, preset);
        if (is_code_of(preset, encoding))
            return true;
    }
    return is_generic_and_always_rises(encoding);
}

// Whether it has had that much time in each slot that counts it, on average.
static bool has_had(const struct counting *counting, struct event *event, uint64_t time)
{
    uint64_t slots = 0;

    for (size_t i = 0; i < counting->slot_count; i++) {
        const struct tally *tally = slot_find(counting->slots[i], event);

        slots += tally && tally->has_run && slot_counts(counting->slots[i], tally);
    }
    return slots && event->times.time_enabled / slots >= time;
}

static bool is_silent(const struct event *event)
{
    return !event->times.moved && event->times.time_running &&
           event->supports[0].definition->hardware;
}

bool silence_is_wrong(const struct counting *counting, struct event *event)
{
    return is_silent(event) && always_rises(counting, event) && has_had(counting, event, SECOND);
}

bool silence_is_long(const struct counting *counting, struct event *event)
{
    return is_silent(event) && has_had(counting, event, 10 * SECOND);
}
