/* Compares seeded synthetic profiles whose truth is known, and counts the wrong answers. */
#include "tools/analysis/diff.h"

#include <math.h>
#include <sys/stat.h>

#include "tests/unit/check.h"

enum { FUNCTIONS = 50, TRIALS = 400, SUBJECT = 4, PATH_SIZE = 64, LARGE_MEAN = 200 };

static const struct design {
    const char *name;
    int runs[DIFF_SIDES];
    double samples; /* a run */
    double spread;  /* of each function's time between runs */
    double growth;  /* of the subject; most comparisons must find it */
} designs[] = {
    {"counts", {1, 1}, 1e5, 0, 0.2},        {"sparse", {1, 1}, 500, 0, 3},
    {"repeats", {5, 5}, 1e5, 0.05, 0.4},    {"steady-repeats", {3, 3}, 1e3, 0, 6},
    {"one-and-many", {1, 8}, 1e5, 0.05, 1},
};

static uint64_t seed = 1;

static double uniform(void) {
    return ((double)(check_random(&seed) >> 11) + 0.5) * 0x1p-53;
}

static double normal(void) {
    double radius = sqrt(-2 * log(uniform()));
    return radius * cos(2 * M_PI * uniform());
}

static double poisson(double mean) {
    if (mean > LARGE_MEAN) {
        return round(mean + sqrt(mean) * normal());
    }
    double count = 0;
    double product = uniform();
    double end = exp(-mean);
    while (product > end) {
        product *= uniform();
        count++;
    }
    return count;
}

/* Zipf's law, as a fraction of the program before it grew. */
static double true_time(int function, double growth) {
    double harmonic = 0;
    for (int rank = 1; rank <= FUNCTIONS; rank++) {
        harmonic += 1.0 / rank;
    }
    return (function == SUBJECT ? 1 + growth : 1) / (function + 1) / harmonic;
}

static void write_side(const struct design *design, int side, double growth, char *folder) {
    snprintf(folder, PATH_SIZE, "%s-%d", design->name, side);
    mkdir(folder, S_IRWXU);
    for (int run = 0; run < design->runs[side]; run++) {
        char path[2 * PATH_SIZE];
        snprintf(path, sizeof(path), "%s/%d.folded", folder, run);
        remove(path);
        FILE *file = fopen(path, "w");
        CHECK(file != NULL);
        for (int function = 0; function < FUNCTIONS; function++) {
            double time = true_time(function, growth) * (1 + design->spread * normal());
            fprintf(file, "app;%d %.0f\n", function, poisson(time * design->samples));
        }
        CHECK(fclose(file) == 0);
    }
}

static void compare(struct diff *diff, const struct design *design, double growth) {
    char folders[DIFF_SIDES][PATH_SIZE];
    write_side(design, DIFF_BEFORE, 0, folders[DIFF_BEFORE]);
    write_side(design, DIFF_AFTER, growth, folders[DIFF_AFTER]);
    struct diff_options options = {.noise = 0};
    CHECK(diff_load(diff, folders[DIFF_BEFORE], folders[DIFF_AFTER], &(struct load_options){0},
                    &options));
}

static bool flags_anything(const struct diff *diff) {
    bool flagged = diff->total.significant;
    for (size_t index = 0; index < diff->rows.count; index++) {
        const struct diff_figures *self = &diff->rows.items[index].figures[DIFF_SELF];
        flagged |= self->share.significant || self->weight.significant;
    }
    return flagged;
}

static bool covers(const struct diff_change *change, double truth) {
    return change->low <= truth && truth <= change->high;
}

static bool covers_everything(const struct diff *diff, const struct design *design) {
    double added = true_time(SUBJECT, design->growth) - true_time(SUBJECT, 0);
    bool covered = covers(&diff->total, added * design->samples);
    for (size_t index = 0; index < diff->rows.count; index++) {
        const struct diff_row *row = &diff->rows.items[index];
        if (!diff_has_weight(row, DIFF_SELF)) {
            continue;
        }
        int function = (int)strtol(row->name, NULL, 10);
        double before = true_time(function, 0);
        double after = true_time(function, design->growth);
        covered &= covers(&row->figures[DIFF_SELF].share, after / (1 + added) - before) &&
                   covers(&row->figures[DIFF_SELF].weight, (after - before) * design->samples);
    }
    return covered;
}

static void try_design(const struct design *design) {
    double flagged = 0;
    double covered = 0;
    double found = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        struct diff diff;
        compare(&diff, design, 0);
        flagged += flags_anything(&diff);
        diff_free(&diff);

        compare(&diff, design, design->growth);
        covered += covers_everything(&diff, design);
        const struct diff_row *subject = diff_find_row(&diff, (char[]){'0' + SUBJECT, '\0'});
        found += subject != NULL && subject->figures[DIFF_SELF].share.significant;
        diff_free(&diff);
    }
    printf("%-15s false alarms %4.1f%%, all intervals right %5.1f%%, change found %5.1f%%\n",
           design->name, 100 * flagged / TRIALS, 100 * covered / TRIALS, 100 * found / TRIALS);
    CHECK(flagged / TRIALS <= 1 - DIFF_CONFIDENCE);
    CHECK(covered / TRIALS >= DIFF_CONFIDENCE);
    CHECK(found / TRIALS >= 0.9);
}

int main(void) {
    for (size_t index = 0; index < COUNT_OF(designs); index++) {
        try_design(&designs[index]);
    }
    return 0;
}
