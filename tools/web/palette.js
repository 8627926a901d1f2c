// The colours of frames, in both themes.
import { frameTotalVerdict, frameVerdict } from "./changes.js";
import { element } from "./dom.js";
/** @import { Kind } from "./data.js" */
/** @import { Frame } from "./frames.js" */
/** @import { State } from "./state.js" */

/** @type {Record<Kind | "match" | "grew" | "shrank", [number, number]>} hue and saturation */
const TINTS = {
  native: [31, 94],
  inlined: [174, 50],
  kernel: [262, 70],
  ready: [62, 78],
  "off-CPU": [214, 72],
  JIT: [98, 52],
  Python: [136, 52],
  truncated: [352, 86],
  other: [30, 7],
  group: [30, 6],
  match: [298, 78],
  grew: [2, 90],
  shrank: [213, 90],
};
const BADGE_KINDS = /** @type {const} */ (["inlined", "kernel", "JIT"]);

/**
 * @param {State} state
 * @param {keyof typeof TINTS} name
 * @param {number} strength 1 is a usual frame; towards 0 it fades into the background
 * @param {number} turn degrees of hue
 */
export function tint(state, name, strength = 1, turn = 0) {
  const [hue, saturation] = TINTS[name];
  const depth = name === "group" ? strength / 2.4 : strength;
  if (!state.choices.isDark) {
    return `hsl(${hue + turn} ${saturation}% ${99 - 25 * depth}%)`;
  }
  // At one lightness, blue and violet look much darker than the rest, and yellow turns muddy.
  const lightness = 12 + (hue > 200 && hue < 280 ? 36 : 23) * depth;
  return `hsl(${hue + turn * 0.6 - 5} ${saturation * 0.75 * Math.min(1, depth)}% ${lightness}%)`;
}

/**
 * Neighbours differ a little, and a function looks the same everywhere.
 * @param {string} name
 */
function turnOf(name) {
  let hash = 0;
  for (let index = 0; index < Math.min(name.length, 64); index++) {
    hash = (hash * 33 + name.charCodeAt(index)) % 1009;
  }
  return (hash % 23) - 11;
}

/**
 * @param {State} state
 * @param {Frame} frame
 */
function changeColor(state, frame) {
  const verdict = frameVerdict(state, frame);
  if (verdict) {
    return tint(state, verdict, 1.25);
  }
  const withCallees = frameTotalVerdict(state, frame);
  return withCallees ? tint(state, withCallees, 0.4) : tint(state, "group");
}

/**
 * @param {State} state
 * @param {Frame} frame
 */
export function frameColor(state, frame) {
  const { profile, search } = state;
  if (search?.finds(frame)) {
    return tint(state, "match", 1.1);
  }
  if (profile.data.changes) {
    return changeColor(state, frame);
  }
  const kind = profile.kindOf(frame.id, frame.isInlined);
  const turn = ["native", "Python"].includes(kind) ? turnOf(profile.functions[frame.id].name) : 0;
  return tint(state, kind, search ? 0.55 : 1, turn);
}

/**
 * Names a kind in words, for those who cannot go by colour.
 * @param {State} state
 * @param {number} id of a function
 * @param {boolean} [isInlined]
 */
export function kindBadge(state, id, isInlined) {
  const kind = state.profile.kindOf(id, isInlined);
  const isInName = state.profile.functions[id].name === `[${kind}]`;
  if (isInName || !BADGE_KINDS.some((known) => known === kind)) {
    return "";
  }
  const badge = element("span", "badge", kind);
  badge.style.background = `var(--${kind}-badge)`;
  return badge;
}

/**
 * Badges take their colours from the theme, so a switch need not make any part anew.
 * @param {State} state
 */
export function applyTheme(state) {
  const root = document.documentElement;
  root.dataset.theme = state.choices.isDark ? "dark" : "light";
  BADGE_KINDS.forEach((kind) => root.style.setProperty(`--${kind}-badge`, tint(state, kind, 0.7)));
}

/** @param {string} name of a property in page.css */
export function themeValue(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(name);
}
