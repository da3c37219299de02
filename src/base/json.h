// SPDX-License-Identifier: GPL-2.0-or-later
// json-c, and the one helper that its users share.
#pragma once

#include <json-c/json.h>

// "" unless the object has a string under that key.
static inline const char *json_string_in(struct json_object *object, const char *key)
{
    struct json_object *value = json_object_object_get(object, key);

    return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : "";
}
