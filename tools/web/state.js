// What the user has chosen, and what follows from it. Views read the state and call update();
// they are redrawn at most once a screen frame, and only if something that they use has changed.
import { NONE, Profile } from "./profile.js";
import { parseQuery, Search } from "./search.js";
import { Weights } from "./weights.js";
/** @import { PageData } from "./data.js" */
/** @import { Range } from "./weights.js" */

/**
 * @typedef {object} Choices
 * @property {number} shown one of the page's profiles
 * @property {Range | null} range
 * @property {Range | null} draggedRange under the pointer; `range` may lag behind it
 * @property {number[]} lanes empty for all; in a comparison, the side that gives the widths
 * @property {string} query
 * @property {boolean} isInverted
 * @property {number[]} zoom a path; see Box
 * @property {number} selected a function, or NONE
 * @property {boolean} isPicked the user chose that function; else it is the table's first
 * @property {number} matchTurn how often the next match was asked for
 * @property {boolean} isDark
 */

export const BEFORE = 0;
export const AFTER = 1;
/** Filtering that takes longer than this leaves the browser no time to paint a frame. */
const FRAME_BUDGET_MS = 10;
/** A pointer that stays put for this long has come to rest. */
const REST_MS = 80;

export class State {
  /** @type {{keys: (keyof Choices)[], draw: () => void}[]} */
  #views = [];
  /** @type {Set<string>} */
  #changed = new Set();
  /** @type {Set<string>} the changes that are being drawn */
  #drawing = new Set();
  /** How long the last change of filter took to show. */
  #filterMs = 0;
  #restTimer = 0;
  /** @type {Profile[]} each is made when it is first shown */
  #profiles = [];
  /**
   * The range as it was chosen. Another profile may have wider slices, or none.
   * @type {{fromNs: number, toNs: number} | null}
   */
  #span = null;
  /** @type {Search | null} */
  search = null;
  isQueryMalformed = false;

  /** @param {PageData} page */
  constructor(page) {
    const profile = this.#profileAt(page, page.firstShown);
    this.page = page;
    this.profile = profile;
    /** @type {Choices} */
    this.choices = {
      shown: page.firstShown,
      range: null,
      draggedRange: null,
      lanes: profile.data.changes ? [AFTER] : [],
      query: "",
      isInverted: false,
      zoom: [],
      selected: NONE,
      isPicked: false,
      matchTurn: 0,
      isDark: matchMedia("(prefers-color-scheme: dark)").matches,
    };
    const start = performance.now();
    this.weights = new Weights(profile, null, this.choices.lanes);
    this.#filterMs = performance.now() - start;
    this.otherWeights = this.#weighOtherSide();
  }

  /**
   * @param {(keyof Choices)[]} keys
   * @param {() => void} draw runs now, and whenever the profile or one of those choices changes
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
    if (changes.range !== undefined) {
      const { range } = changes;
      const { sliceNs } = this.profile.data;
      this.#span = range && { fromNs: range.from * sliceNs, toNs: range.to * sliceNs };
    }
    Object.assign(this.choices, changes);
    this.choices.isPicked ||= changes.selected !== undefined;
    Object.keys(changes).forEach((key) => this.#changed.add(key));
  }

  /**
   * For a view that is being drawn: selects a function in the user's stead, for the views after it.
   * @param {number} selected
   */
  suggest(selected) {
    if (selected !== this.choices.selected) {
      Object.assign(this.choices, { selected, isPicked: false });
      this.#drawing.add("selected");
    }
  }

  /**
   * The marker follows the pointer in every frame. So does the rest of the page if it is quick
   * enough; otherwise it catches up whenever the pointer rests.
   * @param {Range} range
   */
  drag(range) {
    clearTimeout(this.#restTimer);
    this.update({ draggedRange: range });
    if (this.#filterMs <= FRAME_BUDGET_MS) {
      this.#catchUp();
    } else {
      this.#restTimer = setTimeout(() => this.#catchUp(), REST_MS);
    }
  }

  endDrag() {
    clearTimeout(this.#restTimer);
    this.#catchUp();
    this.update({ draggedRange: null });
  }

  #catchUp() {
    const { range, draggedRange } = this.choices;
    if (draggedRange && (draggedRange.from !== range?.from || draggedRange.to !== range.to)) {
      this.update({ range: draggedRange });
    }
  }

  /**
   * @param {PageData} page
   * @param {number} index
   */
  #profileAt(page, index) {
    return (this.#profiles[index] ??= new Profile({ ...page, ...page.profiles[index] }));
  }

  #switchProfile() {
    this.profile = this.#profileAt(this.page, this.choices.shown);
    const { sliceNs } = this.profile.data;
    const span = sliceNs > 0 ? this.#span : null;
    this.choices.draggedRange = null;
    this.choices.range = span && {
      from: Math.floor(span.fromNs / sliceNs),
      to: Math.min(Math.ceil(span.toNs / sliceNs), this.profile.data.sliceCount),
    };
  }

  #redraw() {
    const start = performance.now();
    const changed = this.#changed;
    this.#drawing = changed;
    this.#changed = new Set();
    const isSwitched = changed.has("shown");
    if (isSwitched) {
      this.#switchProfile();
    }
    const isFiltered = isSwitched || changed.has("range") || changed.has("lanes");
    if (isFiltered) {
      this.weights = new Weights(this.profile, this.choices.range, this.choices.lanes);
      this.otherWeights = this.#weighOtherSide();
    }
    if (isSwitched || changed.has("query")) {
      this.#search();
    }
    for (const { keys, draw } of this.#views) {
      if (isSwitched || keys.some((key) => changed.has(key))) {
        draw();
      }
    }
    if (isFiltered) {
      this.#filterMs = performance.now() - start;
    }
  }

  #weighOtherSide() {
    const side = this.choices.lanes[0] === AFTER ? BEFORE : AFTER;
    return this.profile.data.changes ? new Weights(this.profile, null, [side]) : null;
  }

  #search() {
    const terms = parseQuery(this.choices.query.trim());
    this.isQueryMalformed = !terms;
    this.search = terms?.length ? new Search(this.profile, terms) : null;
  }
}
