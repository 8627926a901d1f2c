// A comparison's figures, for frames and functions.
import { element } from "./dom.js";
import { formatPoints, formatShare, shareOf } from "./format.js";
import { AFTER } from "./state.js";
/** @import { Change } from "./data.js" */
/** @import { Frame } from "./frames.js" */
/** @import { State } from "./state.js" */

/**
 * @param {State} state
 * @param {number} weight on the side that is shown
 * @param {number} otherWeight
 */
function sideShares({ weights, otherWeights, choices }, weight, otherWeight) {
  const shown = shareOf(weight, weights.whole);
  const other = shareOf(otherWeight, otherWeights?.whole ?? 0);
  return choices.lanes[0] === AFTER
    ? { before: other, after: shown }
    : { before: shown, after: other };
}

/**
 * The share of each side that goes through a frame.
 * @param {State} state
 * @param {Frame} frame
 */
export function frameShares(state, frame) {
  return sideShares(state, frame.total, frame.otherTotal);
}

/** @param {{before: number, after: number}} shares */
export function describeShares({ before, after }) {
  return `${formatShare(before)} → ${formatShare(after)} (${formatPoints(after - before)} points)`;
}

/** @param {Change} change */
export function describeInterval({ low, high }) {
  return `${formatPoints(low)} to ${formatPoints(high)}`;
}

/** @param {Change} change */
export function changeClass({ isSignificant, before, after }) {
  if (!isSignificant) {
    return "soft";
  }
  return after > before ? "grew" : "shrank";
}

/**
 * Functions are tested, not frames. A frame has part in its function's change if its own self
 * weight moved the same way.
 * @param {State} state
 * @param {Frame} frame
 * @returns {"grew" | "shrank" | null} null unless it has part in a significant change
 */
export function frameVerdict(state, frame) {
  const change = state.profile.data.changes?.[frame.id];
  if (!change?.isSignificant) {
    return null;
  }
  const { weights, other } = frame.source;
  const { before, after } = sideShares(state, frame.self(weights), other ? frame.self(other) : 0);
  if ((after - before) * (change.after - change.before) <= 0) {
    return null;
  }
  return after > before ? "grew" : "shrank";
}

/** @param {Change} change */
export function changeSentences(change) {
  const doubt = change.isTested ? "not significant" : "too few samples to tell";
  const verdict = change.isSignificant ? "significant" : doubt;
  const figures = `${describeShares(change)}; interval ${describeInterval(change)}`;
  const marked = element("span", changeClass(change), verdict);
  return [
    element("p", "", `Self, in all stacks: ${figures}: `, marked),
    element("p", "soft", change.weight ?? ""),
  ];
}
