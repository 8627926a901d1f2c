// A comparison's figures, for frames and functions.
import { element } from "./dom.js";
import { formatPoints, formatShare, shareOf } from "./format.js";
import { AFTER } from "./state.js";
/** @import { Change } from "./data.js" */
/** @import { Frame } from "./frames.js" */
/** @import { State } from "./state.js" */

/**
 * The share of each side that goes through a frame.
 * @param {State} state
 * @param {Frame} frame
 */
export function frameShares(state, frame) {
  const shown = shareOf(frame.total, frame.source.weights.whole);
  const other = shareOf(frame.otherTotal, frame.source.other?.whole ?? 0);
  return state.choices.lanes[0] === AFTER
    ? { before: other, after: shown }
    : { before: shown, after: other };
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

/** @param {Change} change */
export function changeSentence(change) {
  return element(
    "p",
    "",
    `Self, in all stacks: ${describeShares(change)}; interval ${describeInterval(change)}, `,
    element("span", changeClass(change), change.isSignificant ? "significant" : "not significant"),
  );
}
