/* Matches functions across builds. A name does that, but module+0xOFFSET holds for one build only.
 * Rather than report each such function as gone and another as new, they are compared as a whole.
 */
#include <stdlib.h>
#include <string.h>

#include "tools/analysis/charges.h"
#include "tools/analysis/diff_steps.h"
#include "tools/base/text.h"

/* Of a side's total. Below it, a stand-in is not worth a warning. */
#define NOTABLE_SHARE 0.005
/* Of a module's weight. Past this difference in what is unnamed, one side has lost its names. */
#define LOST_NAMES 0.5

/* How a module's functions are matched when their addresses mean nothing on the other side. */
struct stand_in {
    const char *name; /* NULL if they need none */
    bool is_for_all;  /* else only for those without a name */
};

/* All modules of one name, in all runs. */
struct family {
    const struct profile_module *builds[DIFF_SIDES]; /* the first with samples */
    bool has_moved;
    double share[DIFF_SIDES];
    double unnamed[DIFF_SIDES];
};

struct families {
    ARRAY(struct family) list;
    struct intern_table names;
};

static struct family *find_family(struct families *families, const struct profile_module *module) {
    uint32_t id = intern_id(&families->names, module->name, strlen(module->name));
    return id < families->list.count ? &families->list.items[id] : ARRAY_APPEND(families->list);
}

static bool is_same_build(const struct profile_module *left, const struct profile_module *right) {
    if (left->kind != PROFILE_MODULE_FILE || left->build_id_size != right->build_id_size) {
        return false;
    }
    return left->build_id_size > 0
               ? memcmp(left->build_id, right->build_id, left->build_id_size) == 0
               : left->file_size == right->file_size && left->modified_ns == right->modified_ns;
}

static void survey_run(struct families *families, const struct profile *profile, int side,
                       size_t run_count) {
    struct charge *charges = charges_find(profile);
    for (size_t index = 0; index < profile->samples.count; index++) {
        const struct profile_sample *sample = &profile->samples.items[index];
        struct charge charge = charges[sample->stack];
        const struct profile_location *leaf = profile_stack_location(profile, charge.stack);
        if (leaf->module == PROFILE_NO_MODULE) {
            continue;
        }
        const struct profile_module *module = &profile->modules.items[leaf->module];
        struct family *family = find_family(families, module);
        if (family->builds[side] == NULL) {
            family->builds[side] = module;
        }
        const struct profile_module *first = family->builds[DIFF_BEFORE];
        family->has_moved |= !is_same_build(module, first != NULL ? first : family->builds[side]);
        double share = (double)sample->weight / (double)profile->total / (double)run_count;
        family->share[side] += share;
        family->unnamed[side] +=
            profile->functions.items[leaf->frames[charge.frame].function].named ? 0 : share;
    }
    free(charges);
}

/* Whether this side has no names where the other has, as when a rebuild overwrote its binary. */
static bool lost_names(const struct family *family, int side) {
    int other = DIFF_SIDES - 1 - side;
    return family->share[side] > 0 && family->share[other] > 0 &&
           family->unnamed[side] / family->share[side] >
               family->unnamed[other] / family->share[other] + LOST_NAMES;
}

static struct stand_in choose_stand_in(struct diff *diff, const struct family *family,
                                       struct profile *profile, const char *module) {
    int nameless = lost_names(family, DIFF_BEFORE) ? DIFF_BEFORE : DIFF_AFTER;
    bool is_for_all = lost_names(family, nameless);
    if (!is_for_all && !family->has_moved) {
        return (struct stand_in){0};
    }
    char *text = memory_format(is_for_all ? "[all of %s]" : "[unnamed in %s]", module);
    const char *name = intern_string(&profile->strings, text);
    free(text);
    bool is_notable = diff->options.key <= TABLE_BY_LINE &&
                      family->unnamed[DIFF_BEFORE] + family->unnamed[DIFF_AFTER] >= NOTABLE_SHARE;
    if (is_notable && is_for_all) {
        diff_note(diff, true,
                  "The functions of %s have no names in %s, so they cannot be matched, and are "
                  "compared together as %s. Run `xagent pack` on a recording before you rebuild.",
                  module, diff->sides[nameless].path, name);
    } else if (is_notable) {
        diff_note(diff, true,
                  "The code of %s is not the same in all runs, so its functions without a name "
                  "cannot be matched by address, and are compared together as %s. Keep its "
                  "symbols to tell them apart.",
                  module, name);
    }
    return (struct stand_in){name, is_for_all};
}

/* The one function of its name: a total then counts a stack once, however many namesakes it has. */
static uint32_t match_function(struct profile *profile, struct map *by_name, uint32_t id,
                               struct stand_in stand_in) {
    struct profile_function function = profile->functions.items[id];
    if (stand_in.name == NULL || (function.named && !stand_in.is_for_all)) {
        return map_intern(by_name, (uintptr_t)function.name, 0, id);
    }
    uint32_t match = map_intern(by_name, (uintptr_t)stand_in.name, 0, profile->functions.count);
    if (match == profile->functions.count) {
        *ARRAY_APPEND(profile->functions) = (struct profile_function){
            .name = stand_in.name,
            .full_name = stand_in.name,
            .linkage_name = stand_in.name,
            .module = function.module,
        };
    }
    return match;
}

/* Files match by their base names, as two builds are often made in two folders. */
static void match_frames(struct diff *diff, struct families *families, struct profile *profile) {
    bool shows_files = diff->options.key == TABLE_BY_FILE || diff->options.key == TABLE_BY_LINE;
    struct stand_in *stand_ins = memory_zeroed(profile->modules.count, sizeof(*stand_ins));
    for (size_t index = PROFILE_NO_MODULE + 1; index < profile->modules.count; index++) {
        const struct profile_module *module = &profile->modules.items[index];
        stand_ins[index] =
            choose_stand_in(diff, find_family(families, module), profile, module->name);
    }
    struct map by_name = {0};
    for (size_t index = 0; index < profile->locations.count; index++) {
        struct profile_location *location = &profile->locations.items[index];
        struct profile_frame *frames =
            arena_allocate(&profile->arena, location->frame_count, sizeof(*frames));
        for (uint32_t depth = 0; depth < location->frame_count; depth++) {
            struct profile_frame frame = location->frames[depth];
            frame.function =
                match_function(profile, &by_name, frame.function, stand_ins[location->module]);
            if (shows_files && frame.file != NULL) {
                frame.file = intern_string(&profile->strings, text_base_name(frame.file));
            }
            frames[depth] = frame;
        }
        location->frames = frames;
    }
    map_free(&by_name);
    free(stand_ins);
}

void diff_match_names(struct diff *diff) {
    struct families families = {0};
    for (int side = 0; side < DIFF_SIDES; side++) {
        size_t count = diff->sides[side].runs.count;
        for (size_t index = 0; index < count; index++) {
            survey_run(&families, &diff->sides[side].runs.items[index].profile, side, count);
        }
    }
    for (struct diff_side *side = diff->sides; side < diff->sides + DIFF_SIDES; side++) {
        for (size_t index = 0; index < side->runs.count; index++) {
            match_frames(diff, &families, &side->runs.items[index].profile);
        }
    }
    free(families.list.items);
    intern_free(&families.names);
}
