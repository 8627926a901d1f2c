#include "tools/analysis/statistics.h"

#include <math.h>

enum { BISECTIONS = 50, MOST_TERMS = 500, NEARLY_NORMAL_FREEDOM = 10000 };
#define SMALLEST_LIMIT 1e-3
#define LARGEST_LIMIT 1e15
#define TOLERANCE 1e-13

/* The regularized incomplete beta function, by its continued fraction (DLMF 8.17.22). It converges
 * quickly for x below about a / (a + b). */
static double beta_fraction(double a, double b, double x) {
    double value = 1;
    double upper = 1;
    double lower = 0;
    for (int term = 1; term < MOST_TERMS; term++) {
        double m = floor(term / 2.0);
        double top = term % 2 == 0 ? m * (b - m) : -(a + m) * (a + b + m);
        double coefficient = top * x / ((a + term - 1) * (a + term));
        lower = 1 / (1 + coefficient * lower);
        upper = 1 + coefficient / upper;
        value *= upper * lower;
        if (fabs(upper * lower - 1) < TOLERANCE) {
            break;
        }
    }
    return exp(a * log(x) + b * log1p(-x) + lgamma(a + b) - lgamma(a) - lgamma(b)) / (a * value);
}

static double student_tails(double limit, double freedom) {
    if (freedom > NEARLY_NORMAL_FREEDOM) {
        return erfc(limit / M_SQRT2);
    }
    double a = freedom / 2;
    double b = 0.5;
    double x = freedom / (freedom + limit * limit);
    return x < (a + 1) / (a + b + 2) ? beta_fraction(a, b, x) : 1 - beta_fraction(b, a, 1 - x);
}

double statistics_student_limit(double risk, double freedom) {
    double low = SMALLEST_LIMIT;
    double high = LARGEST_LIMIT;
    for (int step = 0; step < BISECTIONS; step++) {
        double middle = sqrt(low * high);
        if (student_tails(middle, freedom) > risk) {
            low = middle;
        } else {
            high = middle;
        }
    }
    return high;
}

double statistics_normal_limit(double risk) {
    return statistics_student_limit(risk, INFINITY);
}

/* The bound is a quantile of Beta(hits, misses + 1), which is G / (G + H) for two gamma variables.
 * Their cube roots are close to normal (Paulson), which leaves a quadratic equation. With very few
 * hits the result errs towards 0, the safe side. */
static double lowest_share(double hits, double misses, double limit) {
    if (hits < 1) {
        return 0;
    }
    double hit_variance = 1 / (9 * hits);
    double miss_variance = 1 / (9 * (misses + 1));
    double hit_mean = 1 - hit_variance;
    double miss_mean = 1 - miss_variance;
    double constant = hit_mean * hit_mean - limit * limit * hit_variance;
    if (constant <= 0) {
        return 0;
    }
    double spread = limit * sqrt(miss_mean * miss_mean * hit_variance + miss_variance * constant);
    double root = constant / (hit_mean * miss_mean + spread);
    double scaled_hits = hits * root * root * root;
    return scaled_hits / (scaled_hits + misses + 1);
}

struct margins statistics_share_margins(double share, double samples, double limit) {
    double rest = fmax(0, 1 - share);
    return (struct margins){
        .below = fmax(0, share - lowest_share(share * samples, rest * samples, limit)),
        .above = fmax(0, rest - lowest_share(rest * samples, share * samples, limit)),
    };
}

/* Newcombe's rule: each end takes its variances from the ends of the two intervals that it meets.
 */
struct margins statistics_difference_margins(struct margins before, struct margins after) {
    return (struct margins){hypot(after.below, before.above), hypot(after.above, before.below)};
}

void statistics_add(struct series *series, double value) {
    double distance = value - series->mean;
    series->count++;
    series->mean += distance / (double)series->count;
    series->squares += distance * (value - series->mean);
}

void statistics_pad(struct series *series, size_t count) {
    double kept = (double)series->count / (double)count;
    series->squares += series->mean * series->mean * kept * (double)(count - series->count);
    series->mean *= kept;
    series->count = count;
}

double statistics_difference_error(const struct series series[2], const double known[2]) {
    double freedom = (double)(series[0].count + series[1].count - 2);
    double excess = 0;
    for (int side = 0; side < 2; side++) {
        excess += series[side].squares - (double)(series[side].count - 1) * known[side];
    }
    double scale = 0;
    double variance = 0;
    for (int side = 0; side < 2; side++) {
        double expected = known[side] + fmax(0, excess / freedom);
        scale += series[side].squares / expected / freedom;
        variance += expected / (double)series[side].count;
    }
    return sqrt(scale * variance);
}

uint64_t statistics_common_divisor(uint64_t left, uint64_t right) {
    while (right != 0) {
        uint64_t rest = left % right;
        left = right;
        right = rest;
    }
    return left;
}
