// The controls above the flame graph, its legend, and the keys that work anywhere.
import { byId, element, onKeys } from "./dom.js";
import { formatMoment, formatPlural, formatShare, shareOf } from "./format.js";
import { openDialog } from "./heading.js";
import { tint } from "./palette.js";
import { AFTER, BEFORE } from "./state.js";
/** @import { Choices, State } from "./state.js" */
/** @import { Weights } from "./weights.js" */

const NARROWEST_SLICE_NS = 1e6;
const LEGEND_KINDS = /** @type {const} */ (
  ["Python", "native", "inlined", "kernel", "ready", "off-CPU", "JIT", "truncated"]
);

/**
 * @param {State} state
 * @param {string} id
 * @param {Partial<Choices>} changes
 * @param {() => boolean} isPressed
 */
function connectSwitch(state, id, changes, isPressed) {
  byId(id).addEventListener("click", () => isPressed() || state.update(changes));
  state.watch(["isInverted", "lanes"], () =>
    byId(id).setAttribute("aria-pressed", String(isPressed())),
  );
}

/**
 * @param {State} state
 * @param {Weights | null} weights
 * @returns {string} empty without a match
 */
function describeMatches({ search }, weights) {
  const matched = search && weights?.sumSelf(search.runs);
  if (!search || !weights || !matched) {
    return "";
  }
  const count = search.functions.filter((found, id) => found && weights.functions.total[id]).length;
  return `${formatShare(shareOf(matched, weights.whole))} in ${formatPlural(count, "function")}`;
}

/** @param {State} state */
function showMatches(state) {
  const here = describeMatches(state, state.weights);
  const there = describeMatches(state, state.otherWeights);
  const [side, otherSide] =
    state.choices.lanes[0] === AFTER ? ["after", "before"] : ["before", "after"];
  let text = here || (state.search ? "No match" : "");
  if (state.isQueryMalformed) {
    text = "Not a valid regular expression";
  } else if (there) {
    text = here ? `${here} ${side}; ${there} ${otherSide}` : `Only ${otherSide}: ${there}`;
  } else if (here && state.otherWeights) {
    text = `Only ${side}: ${here}`;
  }
  byId("matched").textContent = text;
  byId("next-match").hidden = !here && !there;
}

/**
 * In a comparison, it turns to the other side if only that has a match.
 * @param {State} state
 */
function goToNextMatch(state) {
  const { choices } = state;
  if (!describeMatches(state, state.weights) && describeMatches(state, state.otherWeights)) {
    state.update({ lanes: [choices.lanes[0] === AFTER ? BEFORE : AFTER] });
  }
  state.update({ matchTurn: choices.matchTurn + 1 });
}

/**
 * Each press undoes one thing.
 * @param {State} state
 */
function stepBack(state) {
  const { query, zoom, range } = state.choices;
  if (query) {
    /** @type {HTMLInputElement} */ (byId("search")).value = "";
    state.update({ query: "" });
  } else if (zoom.length > 0) {
    state.update({ zoom: [] });
  } else if (range) {
    state.update({ range: null });
  } else if (!state.profile.data.changes) {
    state.update({ lanes: [] });
  }
}

/** @param {State} state */
function connectSearch(state) {
  const input = /** @type {HTMLInputElement} */ (byId("search"));
  input.addEventListener("input", () => state.update({ query: input.value }));
  onKeys(input, {
    Enter: () => goToNextMatch(state),
    Escape: () => {
      stepBack(state);
      byId("flame").focus();
    },
  });
  byId("next-match").addEventListener("click", () => goToNextMatch(state));
  state.watch(["query", "range", "lanes"], () => showMatches(state));
}

/** @param {State} state */
function describeFilter({ profile, choices: { range, lanes }, weights }) {
  const { startNs, sliceNs, changes, lives, isPeak } = profile.data;
  const parts = [];
  if (range) {
    // What is live can change at any moment, so these ends are given in full.
    const stepNs = lives ? NARROWEST_SLICE_NS : sliceNs;
    const ends = [range.from, range.to].map((at) => formatMoment(startNs + at * sliceNs, stepNs));
    const when = lives ? `live at ${ends[1]}` : "live at the peak";
    parts.push(lives || isPeak ? `Allocated ${ends.join(" to ")}, ${when}` : ends.join(" to "));
  }
  if (lanes.length > 0 && !changes) {
    parts.push(formatPlural(lanes.length, "thread"));
  }
  const share = formatShare(shareOf(weights.whole, profile.whole));
  // What was live earlier is no part of what is live at the end.
  const kept = profile.formatWeight(weights.whole) + (lives && range ? "" : `, ${share}`);
  return parts.length > 0 ? `${parts.join(", ")}: ${weights.whole > 0 ? kept : "empty"}` : "";
}

/**
 * A button that is there only while it has something to undo.
 * @param {State} state
 * @param {string} id
 * @param {Partial<Choices>} changes
 * @param {() => string} describe
 */
function connectChip(state, id, changes, describe) {
  const chip = byId(id);
  chip.addEventListener("click", () => {
    state.update(changes);
    byId("flame").focus();
  });
  state.watch(["zoom", "range", "lanes"], () => {
    chip.textContent = describe();
    chip.hidden = !chip.textContent;
  });
}

/**
 * @param {State} state
 * @returns {[string, string][]} texts and colours
 */
function legendEntries(state) {
  const { profile } = state;
  if (profile.data.comparison) {
    const [grew, shrank, totalGrew, totalShrank] = profile.data.comparison.legend;
    return [
      [`▲ ${grew}`, tint(state, "grew", 1.25)],
      [`▼ ${shrank}`, tint(state, "shrank", 1.25)],
      [totalGrew, tint(state, "grew", 0.4)],
      [totalShrank, tint(state, "shrank", 0.4)],
    ];
  }
  const { hasFunction } = profile;
  const present = new Set(profile.functions.map((_, id) => hasFunction[id] && profile.kindOf(id)));
  return LEGEND_KINDS.filter((kind) => present.has(kind)).map((kind) => [kind, tint(state, kind)]);
}

/** @param {State} state */
function drawLegend(state) {
  const items = legendEntries(state).map(([text, color]) => {
    const swatch = element("i", "");
    swatch.style.background = color;
    return element("li", "", swatch, text);
  });
  byId("legend").replaceChildren(...items);
}

function toggleExpanded() {
  const isExpanded = byId("report").classList.toggle("expanded");
  byId("expand").textContent = isExpanded ? "Shrink" : "Expand";
}

/** @param {State} state */
function connectShortcuts(state) {
  const { choices } = state;
  for (const id of ["search", "facts", "keys"]) {
    byId(id).addEventListener("keydown", (event) => event.stopPropagation());
  }
  onKeys(document.documentElement, {
    "/": () => byId("search").focus(),
    "?": () => openDialog("keys"),
    i: () => state.update({ isInverted: !choices.isInverted, zoom: [] }),
    e: toggleExpanded,
    p: () => state.update({ shown: (choices.shown + 1) % state.page.profiles.length }),
    t: () => state.update({ isDark: !choices.isDark }),
    n: () => goToNextMatch(state),
    Escape: () => stepBack(state),
  });
}

/** @param {State} state */
export function showToolbar(state) {
  const { choices } = state;
  connectSwitch(state, "top-down", { isInverted: false, zoom: [] }, () => !choices.isInverted);
  connectSwitch(state, "inverted", { isInverted: true, zoom: [] }, () => choices.isInverted);
  connectSwitch(state, "before", { lanes: [BEFORE] }, () => choices.lanes[0] === BEFORE);
  connectSwitch(state, "after", { lanes: [AFTER] }, () => choices.lanes[0] === AFTER);
  byId("sides").hidden = !state.profile.data.changes;
  byId("expand").addEventListener("click", toggleExpanded);
  connectSearch(state);
  connectChip(state, "reset-zoom", { zoom: [] }, () => (choices.zoom.length ? "Zoomed" : ""));
  connectChip(state, "filter", { range: null, lanes: [] }, () => describeFilter(state));
  state.watch(["isDark"], () => drawLegend(state));
  connectShortcuts(state);
}
