/* What a comparison holds. diff.h has its functions, and says who owns what. Only data, so signal
 * safety does not arise. */
#ifndef XAGENT_TOOLS_ANALYSIS_DIFF_TYPES_H
#define XAGENT_TOOLS_ANALYSIS_DIFF_TYPES_H

#include "tools/analysis/table.h"
#include "tools/reader/load.h"

#define DIFF_CONFIDENCE 0.95
#define DIFF_DEFAULT_NOISE 0.01

enum { DIFF_BEFORE, DIFF_AFTER, DIFF_SIDES };

/* A row's own weight, or that with all that it calls. */
enum diff_scope { DIFF_SELF, DIFF_TOTAL, DIFF_SCOPES };

struct diff_options {
    double noise; /* how much a run's total is taken to vary, as a fraction, if none is repeated */
    double folded_period;  /* the value of one sample in folded text; 0 if it is not given */
    enum table_key key;    /* what a row is; not a lock */
    const char *label;     /* by label, the only key that makes rows; NULL for all */
    enum diff_scope scope; /* by which rows are ranked, and a gate is checked */
    bool by_share;         /* rank and mark shares, even where weights compare */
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

struct diff_figures {
    struct diff_change share;  /* of a run's total: 0 to 1 */
    struct diff_change weight; /* a run, in the profiles' unit; only if weights_compare */
    bool tested;               /* false with too few samples to tell, and for [unsampled] */
};

/* All functions, modules or threads of one name. */
struct diff_row {
    const char *name; /* clean */
    struct diff_figures figures[DIFF_SCOPES];
    bool is_library; /* a function that is not the program's own; only found for DIFF_TOTAL */
};

struct diff_run {
    /* Its frames have one function for each name by which they match the other side, and each
     * sample has its variance. Only a heap's or a lock profile's total may be 0. */
    struct profile profile;
    double period;       /* the weight of a usual sample; a heap's interval */
    double samples;      /* for folded text, its total over the period */
    bool counts_samples; /* folded text whose values are plain counts */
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
    bool by_share;                /* as asked for, or for want of weights */
    bool events_differ;           /* not all runs recorded the same events beside this one */
    bool has_variances;       /* the samples say how sure they are, as a heap's and a lock's do */
    bool is_heap;             /* all runs are heap recordings */
    bool has_repeats;         /* so run-to-run variance was measured */
    struct diff_change total; /* weight a run; only if weights_compare */
    ARRAY(struct diff_row) rows; /* by diff_judged: significant ones first, then large ones */
    size_t tested_rows[DIFF_SCOPES];
    ARRAY(struct diff_note) notes;

    struct intern_table names;
    struct diff_name *rows_by_name;
};

#endif
