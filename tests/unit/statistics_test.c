#include "tools/analysis/statistics.h"

#include <math.h>
#include <stdbool.h>

#include "tests/unit/check.h"

static bool near(double value, double expected, double tolerance) {
    return fabs(value - expected) <= tolerance * expected;
}

static void limits_match_tables_and_closed_forms(void) {
    CHECK(near(statistics_normal_limit(0.05), 1.959964, 1e-6));
    CHECK(near(statistics_student_limit(0.05, 10), 2.228139, 1e-6));
    CHECK(near(statistics_student_limit(0.01, 30), 2.749996, 1e-6));
    for (int digits = 1; digits <= 7; digits++) {
        double risk = pow(10, -digits);
        CHECK(near(statistics_student_limit(risk, 1), 1 / tan(risk * M_PI / 2), 1e-6));
        CHECK(near(statistics_student_limit(risk, 2), (1 - risk) * sqrt(2 / (risk * (2 - risk))),
                   1e-6));
    }
}

static double chance_of_at_least(int hits, int samples, double share) {
    double sum = 0;
    for (int count = hits; count <= samples; count++) {
        sum += exp(lgamma(samples + 1) - lgamma(count + 1) - lgamma(samples - count + 1) +
                   count * log(share) + (samples - count) * log1p(-share));
    }
    return sum;
}

static void share_bounds_match_the_binomial_sum(void) {
    enum { SAMPLES = 2000, MANY = 20 };
    double tail = 1e-4;
    double limit = statistics_normal_limit(2 * tail);
    for (int hits = 1; hits < SAMPLES; hits += 1 + hits / 2) {
        double share = (double)hits / SAMPLES;
        struct margins margins = statistics_share_margins(share, SAMPLES, limit);
        double below = chance_of_at_least(hits, SAMPLES, share - margins.below);
        double above = 1 - chance_of_at_least(hits + 1, SAMPLES, share + margins.above);
        CHECK(below <= 1.1 * tail && above <= 1.1 * tail);
        CHECK(hits < MANY || (near(below, tail, 0.15) && near(above, tail, 0.15)));
    }
    CHECK(statistics_share_margins(0, SAMPLES, limit).below == 0);
    CHECK(statistics_share_margins(1, SAMPLES, limit).above == 0);
}

static void equal_known_variances_give_the_pooled_error(void) {
    struct series series[2] = {0};
    statistics_add(&series[0], 6);
    statistics_pad(&series[0], 3);
    statistics_add(&series[1], 1);
    statistics_add(&series[1], 5);
    CHECK(near(series[0].mean, 2, 1e-12) && near(series[0].squares, 24, 1e-12));
    double error = statistics_difference_error(series, (double[]){1, 1});
    CHECK(near(error, sqrt((24 + 8) / 3.0 * (1 / 3.0 + 1 / 2.0)), 1e-12));
}

int main(void) {
    limits_match_tables_and_closed_forms();
    share_bounds_match_the_binomial_sum();
    equal_known_variances_give_the_pooled_error();
    return 0;
}
