// A comparison's figures, for frames and functions.
import { element } from "./dom.js";
import { formatAmount, formatPoints, formatShare, shareOf } from "./format.js";
import { AFTER } from "./state.js";
/** @import { Change, Comparison } from "./data.js" */
/** @import { Frame } from "./frames.js" */
/** @import { State } from "./state.js" */

/** @param {State} state */
function comparisonOf(state) {
  return /** @type {Comparison} */ (state.profile.data.comparison);
}

/**
 * @param {State} state
 * @param {number} level a weight, or a share
 */
export function formatLevel(state, level) {
  const { unit } = comparisonOf(state);
  return unit ? formatAmount(Math.round(level), unit) : formatShare(level);
}

/**
 * @param {State} state
 * @param {number} step the difference of two levels
 */
export function formatStep(state, step) {
  if (!comparisonOf(state).unit) {
    return formatPoints(step);
  }
  const size = formatLevel(state, Math.abs(step));
  return size === "0" ? size : `${step < 0 ? "−" : "+"}${size}`;
}

/**
 * @param {State} state
 * @param {number} weight on the side that is shown
 * @param {number} otherWeight
 */
function sideLevels(state, weight, otherWeight) {
  const shown = shareOf(weight, state.weights.whole);
  const other = shareOf(otherWeight, state.otherWeights?.whole ?? 0);
  const [before, after] = state.choices.lanes[0] === AFTER ? [other, shown] : [shown, other];
  const whole = comparisonOf(state);
  return { before: before * whole.before, after: after * whole.after };
}

/**
 * What goes through a frame on each side, in words.
 * @param {State} state
 * @param {Frame} frame
 */
export function describeFrameChange(state, frame) {
  const { before, after } = sideLevels(state, frame.total, frame.otherTotal);
  const step = formatStep(state, after - before) + (comparisonOf(state).unit ? "" : " points");
  return `${formatLevel(state, before)} → ${formatLevel(state, after)} (${step})`;
}

/**
 * @param {State} state
 * @param {Change} change
 */
export function describeInterval(state, { low, high }) {
  return `${formatStep(state, low)} to ${formatStep(state, high)}`;
}

/** @param {Change} change */
export function changeClass({ isSignificant, before, after }) {
  if (!isSignificant) {
    return "soft";
  }
  return after > before ? "grew" : "shrank";
}

/**
 * Functions are tested, not frames. A frame has part in its function's change if it moved the same
 * way.
 * @param {{before: number, after: number, isSignificant: boolean}} tested
 * @param {{before: number, after: number}} own
 * @returns {"grew" | "shrank" | null} null unless it has part in a significant change
 */
function partIn(tested, { before, after }) {
  if (!tested.isSignificant || (after - before) * (tested.after - tested.before) <= 0) {
    return null;
  }
  return after > before ? "grew" : "shrank";
}

/**
 * By self weight.
 * @param {State} state
 * @param {Frame} frame
 */
export function frameVerdict(state, frame) {
  const change = state.profile.data.changes?.[frame.id];
  if (!change?.isSignificant) {
    return null;
  }
  const { weights, other } = frame.source;
  return partIn(change, sideLevels(state, frame.self(weights), other ? frame.self(other) : 0));
}

/**
 * By total weight. A frame that is no function goes by the whole.
 * @param {State} state
 * @param {Frame} frame
 */
export function frameTotalVerdict(state, frame) {
  const change = state.profile.data.totalChanges?.[frame.id] ?? comparisonOf(state);
  return partIn(change, sideLevels(state, frame.total, frame.otherTotal));
}

/**
 * @param {State} state
 * @param {number} id of a function
 */
export function changeSentences({ profile }, id) {
  const changes = [profile.data.changes?.[id], profile.data.totalChanges?.[id]];
  return changes.flatMap((change) => {
    if (!change) {
      return [];
    }
    const verdict = element("span", changeClass(change), change.verdict);
    return element("p", "", `${change.figures}: `, verdict);
  });
}
