/* Sums up the runs of one side by row: all that a comparison needs of them. A tally owns its rows
 * until diff_tally_free. Not signal-safe. */
#ifndef XAGENT_TOOLS_ANALYSIS_DIFF_TALLY_H
#define XAGENT_TOOLS_ANALYSIS_DIFF_TALLY_H

#include "tools/analysis/diff_steps.h"
#include "tools/analysis/statistics.h"

struct tally_row {
    struct series share; /* a value for each run */
    struct series weight;
    struct profile_estimate estimate; /* of all runs */
};

struct tally {
    ARRAY(struct tally_row) rows; /* by id in diff->names */
    struct tally_row whole;       /* all rows together */
    double period;                /* the mean of the runs' */
    double total_variance;        /* of the mean total, from sampling alone */
    double evenness;              /* 1 if the runs have equally many samples, else less */
};

/* Fills diff->names. */
void diff_tally(struct diff *diff, struct tally tallies[DIFF_SCOPES][DIFF_SIDES]);
void diff_tally_free(struct tally tallies[DIFF_SCOPES][DIFF_SIDES]);

#endif
