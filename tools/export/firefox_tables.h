/* The stack, frame and string tables that each thread has in the Gecko format. They start as
 * {.profile = ...}, and own their rows until firefox_tables_free. Not signal-safe. */
#ifndef XAGENT_TOOLS_EXPORT_FIREFOX_TABLES_H
#define XAGENT_TOOLS_EXPORT_FIREFOX_TABLES_H

#include "tools/base/json.h"
#include "tools/profile/profile.h"

struct firefox_stack {
    uint32_t prefix; /* PROFILE_NONE at a root */
    uint32_t frame;
};

struct firefox_frame {
    uint32_t name;
    uint32_t line;
    uint32_t category;
};

struct firefox_tables {
    const struct profile *profile;
    ARRAY(struct firefox_stack) stacks;
    ARRAY(struct firefox_frame) frames;
    struct intern_table strings;
    struct map converted; /* the profile's stacks that have a row */
    struct map stack_rows;
    struct map frame_rows;
};

/* The row of one of the profile's stacks, which is added if it is new. */
uint32_t firefox_tables_stack(struct firefox_tables *tables, uint32_t stack);
void firefox_tables_write(const struct firefox_tables *tables, struct json *json);
void firefox_tables_free(struct firefox_tables *tables);

/* The list that the frames' categories refer to. */
void firefox_write_categories(struct json *json);

/* The rows go between these two. `columns` ends with NULL. */
void firefox_begin_table(struct json *json, const char *key, const char *const *columns);
void firefox_end_table(struct json *json);

#endif
