/* Intervals for shares and for differences. Nothing here knows of profiles. Not signal-safe. */
#ifndef XAGENT_TOOLS_ANALYSIS_STATISTICS_H
#define XAGENT_TOOLS_ANALYSIS_STATISTICS_H

#include <stddef.h>
#include <stdint.h>

/* The value whose size a variable exceeds with the chance `risk`: 1.96 for a normal one at 0.05. */
double statistics_normal_limit(double risk);
double statistics_student_limit(double risk, double freedom);

/* How far an interval reaches from its estimate. */
struct margins {
    double below;
    double above;
};

/* The Clopper-Pearson interval of a share that was seen in `samples` independent samples, which
 * need not be a whole number. `limit` is a normal limit. */
struct margins statistics_share_margins(double share, double samples, double limit);

/* For the difference of two independent estimates, after - before. */
struct margins statistics_difference_margins(struct margins before, struct margins after);

/* The mean and spread of values that come one at a time. It starts as {0}. */
struct series {
    size_t count;
    double mean;
    double squares; /* of the distances from the mean */
};

void statistics_add(struct series *series, double value);
/* Adds zeros until there are `count` values. */
void statistics_pad(struct series *series, size_t count);

/* The standard error of the difference of two means, from three values or more in all; it has two
 * degrees of freedom fewer than that. A value of a series varies by its `known` variance, which is
 * positive, and by an unknown one that the two share. With equal known variances this is Student's
 * pooled error. */
double statistics_difference_error(const struct series series[2], const double known[2]);

/* The greatest. With 0, it is the other number. */
uint64_t statistics_common_divisor(uint64_t left, uint64_t right);

#endif
