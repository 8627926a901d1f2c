#include "tools/analysis/estimate.h"

#include <math.h>

#define NORMAL_LIMIT_95 1.96

double estimate_margin(const struct profile_estimate *estimate) {
    return NORMAL_LIMIT_95 * sqrt(estimate->variance);
}

uint64_t estimate_block_size(const struct profile_estimate *estimate) {
    double size = estimate->blocks > 0 ? exp(estimate->log_sizes / estimate->blocks) : 0;
    return (uint64_t)round(fmin(size, (double)INT64_MAX));
}

double estimate_young_share(const struct profile_estimate *estimate) {
    return estimate->blocks > 0 ? fmin(1, estimate->young_blocks / estimate->blocks) : 0;
}
