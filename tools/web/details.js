// The selected function: its figures, callers, callees and source.
import { describeFunctionBlocks } from "./blocks.js";
import { changeSentences } from "./changes.js";
import { byId, element, meter } from "./dom.js";
import { formatCount, formatShare, shareOf } from "./format.js";
import { kindBadge } from "./palette.js";
import { NONE } from "./profile.js";
import { hotSource } from "./source.js";
import { describeWeight, shortened } from "./tooltip.js";
/** @import { State } from "./state.js" */
/** @import { Tally } from "./weights.js" */

const MOST_NEIGHBORS = 50;

/**
 * @param {State} state
 * @param {string} title
 * @param {Tally} tally
 * @param {number} whole the selected function's total
 */
function neighborList(state, title, tally, whole) {
  const ids = tally.keys();
  const items = ids.slice(0, MOST_NEIGHBORS).map((id) => {
    const { name } = state.profile.functions[id];
    const share = shareOf(tally.total[id], whole);
    const bar = meter("span", formatShare(share), share);
    const button = element("button", "", bar, element("span", "name", name));
    button.title = name;
    button.addEventListener("click", () => {
      byId("details").focus();
      state.update({ selected: id });
    });
    return element("li", "", button);
  });
  if (ids.length === 0 || ids.length > MOST_NEIGHBORS) {
    const rest = ids.length ? `and ${formatCount(ids.length - MOST_NEIGHBORS)} more` : "none";
    items.push(element("li", "soft", rest));
  }
  const section = element("div", "", element("h3", "", title), element("ul", "", ...items));
  section.id = title.toLowerCase();
  return section;
}

/**
 * @param {State} state
 * @param {number} id
 */
function describeFunction(state, id) {
  const { profile, weights } = state;
  const { name, fullName, module, qualifier, kind } = profile.functions[id];
  const change = profile.data.changes?.[id];
  // In a comparison, a function that only the other side has still has callers to show.
  const side = weights.functions.total[id] > 0 ? weights : (state.otherWeights ?? weights);
  const total = side.functions.total[id];
  const { callers, callees, sites } = side.around(id);
  const figures = [
    describeWeight(state, "Self", weights.functions.self[id]),
    describeWeight(state, "total", weights.functions.total[id]),
    module,
    qualifier,
  ];
  const source = hotSource(state, sites, total);
  if (source.length === 0 && total > 0 && kind === "native" && module && !profile.data.changes) {
    figures.push("no source lines without debug data");
  }
  const neighbors = [
    neighborList(state, "Callers", callers, total),
    neighborList(state, "Callees", callees, total),
  ];
  const summary = element("p", "soft", figures.filter(Boolean).join(" · "));
  return [
    element("h2", "", shortened(fullName ?? name), kindBadge(state, id)),
    ...(change ? changeSentences(change) : [summary, ...describeFunctionBlocks(state, id)]),
    element(
      "div",
      "parts",
      element("div", "neighbors", ...neighbors),
      source.length > 0 ? element("div", "lines", ...source) : "",
    ),
  ];
}

function revealHottestLine() {
  const lines = document.querySelector(".lines");
  const hottest = document.querySelector(".hottest");
  if (lines && hottest) {
    const distance = hottest.getBoundingClientRect().top - lines.getBoundingClientRect().top;
    lines.scrollTop = distance > 0.75 * lines.clientHeight ? distance - lines.clientHeight / 2 : 0;
  }
}

/** @param {State} state */
export function showDetails(state) {
  state.watch(["range", "lanes", "selected", "isDark"], () => {
    const { selected } = state.choices;
    const parts = selected === NONE ? [] : describeFunction(state, selected);
    byId("details").replaceChildren(...parts);
    revealHottestLine();
  });
}
