// What the user has chosen, and what follows from it. Views read the state and call update();
// they are redrawn at most once a screen frame, and only if something that they use has changed.
import { NONE } from "./profile.js";
import { Weights } from "./weights.js";
/** @import { Profile } from "./profile.js" */
/** @import { Range } from "./weights.js" */

/**
 * @typedef {object} Choices
 * @property {Range | null} range
 * @property {number[]} lanes empty for all; in a comparison, the side that gives the widths
 * @property {string} query
 * @property {boolean} isInverted
 * @property {number[]} zoom a path of functions
 * @property {number} selected a function, or NONE
 * @property {boolean} isDark
 */

export const BEFORE = 0;
export const AFTER = 1;

/**
 * Plain text, as names are full of brackets and stars; or a regular expression between slashes.
 * @param {string} query
 * @returns {((name: string) => boolean) | null} null if the expression is malformed
 */
function parseQuery(query) {
  if (!/^\/.+\/$/.test(query)) {
    const lower = query.toLowerCase();
    return (name) => name.toLowerCase().includes(lower);
  }
  try {
    const expression = new RegExp(query.slice(1, -1));
    return (name) => expression.test(name);
  } catch {
    return null;
  }
}

export class State {
  /** @type {{keys: (keyof Choices)[], draw: () => void}[]} */
  #views = [];
  /** @type {Set<string>} */
  #changed = new Set();
  /** @type {Uint8Array | null} by function; null without a search */
  matches = null;
  /** @type {Uint8Array | null} by run, whether its stack holds a match */
  matchedRuns = null;
  isQueryMalformed = false;

  /** @param {Profile} profile */
  constructor(profile) {
    this.profile = profile;
    /** @type {Choices} */
    this.choices = {
      range: null,
      lanes: profile.data.changes ? [AFTER] : [],
      query: "",
      isInverted: false,
      zoom: [],
      selected: NONE,
      isDark: matchMedia("(prefers-color-scheme: dark)").matches,
    };
    this.weights = new Weights(profile, null, this.choices.lanes);
    this.unfiltered = this.weights.whole;
    this.otherWeights = this.#weighOtherSide();
  }

  /**
   * @param {(keyof Choices)[]} keys
   * @param {() => void} draw runs now, and whenever one of those choices changes
   */
  watch(keys, draw) {
    this.#views.push({ keys, draw });
    draw();
  }

  /** @param {Partial<Choices>} changes */
  update(changes) {
    if (this.#changed.size === 0) {
      requestAnimationFrame(() => this.#redraw());
    }
    Object.assign(this.choices, changes);
    Object.keys(changes).forEach((key) => this.#changed.add(key));
  }

  #redraw() {
    const changed = this.#changed;
    this.#changed = new Set();
    if (changed.has("range") || changed.has("lanes")) {
      this.weights = new Weights(this.profile, this.choices.range, this.choices.lanes);
      this.otherWeights = this.#weighOtherSide();
    }
    if (changed.has("query")) {
      this.#search();
    }
    for (const { keys, draw } of this.#views) {
      if (keys.some((key) => changed.has(key))) {
        draw();
      }
    }
  }

  #weighOtherSide() {
    const side = this.choices.lanes[0] === AFTER ? BEFORE : AFTER;
    return this.profile.data.changes ? new Weights(this.profile, null, [side]) : null;
  }

  #search() {
    const query = this.choices.query.trim();
    const test = parseQuery(query);
    this.isQueryMalformed = !test;
    this.matches =
      query && test
        ? Uint8Array.from(this.profile.functions, ({ name }, id) => +(id > 0 && test(name)))
        : null;
    this.matchedRuns = this.matches && this.profile.runs.holding(this.matches);
  }
}
