// SPDX-License-Identifier: GPL-2.0-or-later
#include "counting/reading.h"

#include "base/log.h"
#include "counting/repair.h"
#include "counting/silence.h"

// Each read interrupts a CPU, so no ordinary user may cause reads at any rate that they like.
#define UNPRIVILEGED_INTERVAL (10 * MILLISECOND)

void reading_begin(struct counting *counting, bool for_root)
{
    const struct wanted *wanted = &counting->wanted;

    if (wanted->settings.min_interval != SETTING_UNSET)
        counting->max_age = wanted->settings.min_interval * MILLISECOND;
    else
        counting->max_age = for_root ? 0 : UNPRIVILEGED_INTERVAL;
    counting->round++;
    counting->slots_in_round = 0;
    counting->round_at = clock_now();
}

bool reading_is_complete(const struct counting *counting)
{
    return counting->slots_in_round == counting->slot_count;
}

static void add_to_round(struct counting *counting, struct slot *slot)
{
    counting->slots_in_round += slot->round != counting->round;
    slot->round = counting->round;
}

static void log_recovery(const struct slot *slot)
{
    struct text name = {0};

    slot_name(slot, &name);
    log_line(LOG_INFO, "%s counts again", text_string(&name));
    text_free(&name);
}

static bool read_within(const struct counting *counting, const struct slot *slot, uint64_t age)
{
    return age && slot->read_at + age > counting->round_at;
}

void reading_for_slot(struct counting *counting, struct slot *slot)
{
    add_to_round(counting, slot);
    slot_note_outage(slot, counting->round_at);
    if (!slot->meter || slot->error)
        return;
    int error = slot_read(slot, counting->round_at);
    if (error) {
        repair_note_failure(counting, slot, error);
        return;
    }
    if (slot->meter->multiplexing.groups)
        repair_note_starvation(counting, slot);
    if (slot->backoff)
        log_recovery(slot);
    slot->backoff = 0;
}

static void read_slot(struct counting *counting, struct slot *slot)
{
    if (slot->error || !(read_within(counting, slot, slot->pmu->read_apart) ||
                         read_within(counting, slot, counting->max_age)))
        reading_for_slot(counting, slot);
    add_to_round(counting, slot);
}

static void read_if_needed(struct counting *counting, struct slot *slot, struct event *event)
{
    const struct tally *tally = slot->round == counting->round ? NULL : slot_find(slot, event);

    if (tally && (tally->wanted || slot_feeds(slot, tally)))
        read_slot(counting, slot);
}

static void read_socket(struct counting *counting, struct event *event, int socket)
{
    for (size_t i = 0; i < counting->slot_count; i++)
        if (socket < 0 || counting->slots[i]->socket == socket)
            read_if_needed(counting, counting->slots[i], event);
}

void reading_for_event(struct counting *counting, struct event *event, struct place place)
{
    if (!event->kept)
        return;
    if (place.cpu < 0) {
        read_socket(counting, event, place.socket);
        return;
    }
    for (struct slot *slot = counting->by_cpu[place.cpu]; slot; slot = slot->next)
        read_if_needed(counting, slot, event);
    // One CPU's zero is believed if any other has counted.
    if (silence_is_wrong(counting, event))
        read_socket(counting, event, -1);
}

void reading_for_health(struct counting *counting)
{
    for (size_t i = 0; i < counting->slot_count; i++) {
        struct slot *slot = counting->slots[i];

        if (slot->round != counting->round && !read_within(counting, slot, SECOND))
            read_slot(counting, slot);
    }
}
