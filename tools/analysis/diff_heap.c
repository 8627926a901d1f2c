#include "tools/analysis/diff_heap.h"

#include <math.h>

#include "tools/analysis/estimate.h"

static double own_grain(const struct tally_row *row) {
    return row->estimate.variance / fmax(1, row->weight.mean * (double)row->weight.count);
}

/* A row without samples could have been missed as easily as its blocks on the other side. */
double diff_heap_grain(const struct diff *diff, const struct tally *tally,
                       const struct tally_row *row, const struct tally_row *opposite) {
    double interval = tally->period;
    if (row->weight.mean == 0 && !diff->is_heap) {
        return own_grain(opposite);
    }
    if (row->weight.mean > 0 || interval == 0) {
        return own_grain(row);
    }
    double size = fmax(1, (double)estimate_block_size(&opposite->estimate));
    double missed_blocks = 1 / expm1(size / interval);
    return fmax(missed_blocks * (diff->unit == &unit_bytes ? size : 1), own_grain(opposite));
}

/* The score interval of a Poisson count, which holds for a few samples too. */
struct margins diff_heap_weight_margins(const struct diff *diff, const struct tally_row *row,
                                        double grain, double limit) {
    double step = limit * limit * grain / (double)row->weight.count;
    double spread = sqrt(step * row->weight.mean + step * step / 4);
    double assumed = diff->has_repeats ? 0 : limit * diff->options.noise * row->weight.mean;
    return (struct margins){hypot(spread - step / 2, assumed), hypot(spread + step / 2, assumed)};
}

/* A share errs by its own samples, and the other way by those of all other rows. */
struct margins diff_heap_share_margins(const struct diff *diff, const struct tally *tally,
                                       const struct tally_row *row, double grain, double limit) {
    struct margins own = diff_heap_weight_margins(diff, row, grain, limit);
    struct tally_row others = tally->whole;
    others.weight.mean = fmax(0, others.weight.mean - row->weight.mean);
    others.estimate.variance = fmax(0, others.estimate.variance - row->estimate.variance);
    struct margins rest = diff_heap_weight_margins(diff, &others, own_grain(&others), limit);
    double share = row->share.mean;
    double total = fmax(1, tally->whole.weight.mean);
    return (struct margins){hypot((1 - share) * own.below, share * rest.above) / total,
                            hypot((1 - share) * own.above, share * rest.below) / total};
}
