// What is said about the frame under the pointer or the keyboard's cursor.
import { describeFrameBlocks } from "./blocks.js";
import { changeSentences, describeFrameChange } from "./changes.js";
import { byId, clamp, element } from "./dom.js";
import { formatPlural, formatShare, shareOf } from "./format.js";
import { thinFrames } from "./frames.js";
import { kindBadge } from "./palette.js";
/** @import { Box, Frame } from "./frames.js" */
/** @import { State } from "./state.js" */

const TOOLTIP_OFFSET = 14;
const LONGEST_NAME = 400;

/**
 * @param {State} state
 * @param {string} title
 * @param {number} weight
 */
export function describeWeight({ profile, weights }, title, weight) {
  const text = `${title} ${formatShare(shareOf(weight, weights.whole))}`;
  return profile.data.changes || weight === 0 ? text : `${text} (${profile.formatWeight(weight)})`;
}

/** @param {string} name */
export function shortened(name) {
  return name.length > LONGEST_NAME ? `${name.slice(0, LONGEST_NAME)}…` : name;
}

/**
 * @param {State} state
 * @param {Frame} frame
 */
function describeFigures(state, frame) {
  if (state.profile.data.changes) {
    const here = element("p", "", `This frame: ${describeFrameChange(state, frame)}`);
    return [here, ...changeSentences(state, frame.id)];
  }
  const { weights, isInverted } = frame.source;
  const parts = [describeWeight(state, isInverted ? "This path" : "Total", frame.total)];
  if (!isInverted) {
    parts.push(describeWeight(state, "self", frame.self(weights)));
  }
  return [element("p", "", parts.join(" · ")), ...describeFrameBlocks(state, frame)];
}

/**
 * @param {State} state
 * @param {Frame[]} frames
 */
function describeThinFrames(state, frames) {
  const total = frames.reduce((sum, frame) => sum + frame.total, 0);
  const hasMatch = frames.some((frame) => state.search?.leadsToMatch(frame));
  return [
    element("p", "name", formatPlural(frames.length, "thin frame")),
    element("p", "", describeWeight(state, "Total", total)),
    element("p", "soft", hasMatch ? "Click to zoom to a match in them." : "Click to zoom in."),
  ];
}

/**
 * @param {State} state
 * @param {Box} box
 */
export function describeBox(state, box) {
  const { frame } = box;
  if (!frame) {
    return describeThinFrames(state, thinFrames(box));
  }
  const { name, module, qualifier } = state.profile.functions[frame.id];
  const badge = kindBadge(state, frame.id, frame.isInlined);
  return [
    element("p", "name", shortened(name), badge),
    ...describeFigures(state, frame),
    element("p", "soft", [module, qualifier].filter(Boolean).join(" · ")),
  ];
}

/**
 * @param {HTMLElement[]} lines
 * @param {number} x in the window
 * @param {number} y
 */
export function showTooltip(lines, x, y) {
  const tooltip = byId("tooltip");
  tooltip.replaceChildren(...lines);
  tooltip.hidden = false;
  const { offsetWidth, offsetHeight } = tooltip;
  const left = clamp(x + TOOLTIP_OFFSET, 0, innerWidth - offsetWidth - TOOLTIP_OFFSET);
  const fitsBelow = y + TOOLTIP_OFFSET + offsetHeight < innerHeight;
  const top = fitsBelow ? y + TOOLTIP_OFFSET : y - TOOLTIP_OFFSET - offsetHeight;
  tooltip.style.translate = `${Math.round(left)}px ${Math.round(top)}px`;
}

export function hideTooltip() {
  byId("tooltip").hidden = true;
}
