/* What a comparison holds. diff.h has its functions, and says who owns what. Only data, so signal
 * safety does not arise. */
#ifndef XAGENT_TOOLS_ANALYSIS_DIFF_TYPES_H
#define XAGENT_TOOLS_ANALYSIS_DIFF_TYPES_H

#include "tools/reader/load.h"

#define DIFF_CONFIDENCE 0.95
#define DIFF_DEFAULT_NOISE 0.01

enum { DIFF_BEFORE, DIFF_AFTER, DIFF_SIDES };

struct diff_options {
    double noise; /* how much a run's total is taken to vary, as a fraction, if none is repeated */
    double folded_period; /* the value of one sample in folded text; 0 to infer it */
};

struct diff_change {
    double before; /* the mean of that side's runs */
    double after;
    double low; /* the interval for after - before */
    double high;
    bool significant; /* it was tested, and the interval leaves out 0 */
    /* If not significant: about how many times the data would show a change of this size. 0 if
     * nothing within reach would, or if it was not tested. */
    double more_data;
};

/* All functions of one name. */
struct diff_row {
    const char *name;          /* clean */
    struct diff_change share;  /* self, of a run's total: 0 to 1 */
    struct diff_change weight; /* self, a run, in the profiles' unit; only if weights_compare */
    bool tested;               /* false with too few samples to tell, and for [unsampled] */
};

/* How a module's functions are matched when their addresses mean nothing on the other side. */
struct diff_stand_in {
    const char *name; /* NULL if they need none */
    bool is_for_all;  /* else only for those without a name */
};

struct diff_run {
    struct profile profile;          /* no timeline; only a heap's total may be 0 */
    double period;                   /* the weight of a usual sample; a heap's interval */
    double samples;                  /* for folded text, its total over the period */
    bool counts_samples;             /* folded text whose values are plain counts */
    struct diff_stand_in *stand_ins; /* by module */
};

struct diff_side {
    char *path;                  /* clean */
    ARRAY(struct diff_run) runs; /* at least one */
    double samples;              /* of all runs */
};

struct diff_note {
    char *text; /* a clean sentence */
    bool is_warning;
};

struct diff {
    struct diff_side sides[DIFF_SIDES];
    struct diff_options options;
    const char *measure;          /* "CPU time", "page-faults", "counts" */
    const char *event;            /* "unknown" if both sides are folded text */
    const struct unit_type *unit; /* of the weights */
    bool weights_compare;         /* false if the units differ: then there are only shares */
    bool has_variances;       /* the samples say how sure they are, as a heap's and a lock's do */
    bool is_heap;             /* all runs are heap recordings */
    bool has_repeats;         /* so run-to-run variance was measured */
    struct diff_change total; /* weight a run; only if weights_compare */
    ARRAY(struct diff_row) rows; /* significant shares first, then by the size of that change */
    size_t tested_rows;
    double scatter; /* the factor by which noise across the functions widened their margins */
    double sway;    /* the noise seen in the largest functions, as a fraction of their own time */
    ARRAY(struct diff_note) notes;

    struct intern_table names;
    struct diff_name *rows_by_name;
};

#endif
