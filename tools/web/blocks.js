// What is said of the heap blocks of a stack or a function, beside their weight.
import { element } from "./dom.js";
import { formatAmount, formatCount, formatPlural, formatShare } from "./format.js";
import { ROOT } from "./profile.js";
import { sumCells } from "./weights.js";
/** @import { Blocks } from "./data.js" */
/** @import { Frame } from "./frames.js" */
/** @import { State } from "./state.js" */
/** @import { Weights } from "./weights.js" */

/** Standard errors on each side of a 95% interval. */
const INTERVAL_ERRORS = 1.96;
/** @type {WeakMap<Weights, Float64Array[]>} made when first asked for, so a drag need not */
const SUMS_BY_RUN = new WeakMap();

/**
 * @param {Weights} weights
 * @param {Blocks} blocks
 */
function sumBlocks(weights, { counts, sizes, youngPercents, dispersions }) {
  const { cellWeights } = weights.profile.data;
  const sums = SUMS_BY_RUN.get(weights) ?? [
    sumCells(weights, (cell) => cellWeights[cell]),
    sumCells(weights, (cell) => cellWeights[cell] * dispersions[cell]),
    sumCells(weights, (cell) => counts[cell]),
    sumCells(weights, (cell) => counts[cell] * Math.log(sizes[cell])),
    sumCells(weights, (cell) => (counts[cell] * youngPercents[cell]) / 100),
  ];
  SUMS_BY_RUN.set(weights, sums);
  return sums;
}

/**
 * @param {State} state
 * @param {() => number[]} listRuns those whose own blocks count
 */
function describeBlocks({ profile, weights, choices }, listRuns) {
  const { blocks, memory, lives } = profile.data;
  if (!blocks || !memory) {
    return [];
  }
  const runs = listRuns();
  const [weight, variance, count, logSizes, young] = sumBlocks(weights, blocks).map((sums) =>
    runs.reduce((sum, run) => sum + sums[run], 0),
  );
  if (count === 0) {
    return [];
  }
  const size = formatAmount(Math.round(Math.exp(logSizes / count)), memory.unit);
  const error = (100 * INTERVAL_ERRORS * Math.sqrt(variance)) / weight;
  const parts = [
    `${formatPlural(Math.round(count), "block")}, usually of ${size}`,
    `${formatShare(young / count)} freed within ${memory.youngNs / 1e6} ms`,
    variance > 0 ? `sure to ±${formatCount(Math.ceil(error))}%` : "counted, not estimated",
  ];
  const caveat = choices.range && !lives ? " (by each stack's blocks over the whole run)" : "";
  return [element("p", "blocks", parts.join(" · ") + caveat)];
}

/**
 * @param {State} state
 * @param {Frame} frame
 */
export function describeFrameBlocks(state, frame) {
  const { runs, ends } = state.profile;
  if (frame.source.isInverted && frame.id !== ROOT) {
    return describeBlocks(state, () => frame.leaves.map((leaf) => runs.ofNode[leaf]));
  }
  return describeBlocks(state, () =>
    frame.nodes.flatMap((node) => {
      const first = runs.ofNode[node];
      const length = runs.ofNode[ends[node] - 1] - first + 1;
      return Array.from({ length }, (_, index) => first + index);
    }),
  );
}

/**
 * @param {State} state
 * @param {number} id of a function
 */
export function describeFunctionBlocks(state, id) {
  const { runs, functions } = state.profile;
  return describeBlocks(state, () => {
    const holds = runs.holding(Uint8Array.from(functions, (_, other) => +(other === id)));
    return [...holds.keys()].filter((run) => holds[run]);
  });
}
