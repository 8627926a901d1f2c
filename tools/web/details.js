// The selected function: its figures, callers, callees and source.
import { describeFunctionBlocks } from "./blocks.js";
import { changeSentences } from "./changes.js";
import { byId, element, meter } from "./dom.js";
import { formatCount, formatShare, shareOf } from "./format.js";
import { distinctParts, fitName, fitNames, fittedName } from "./names.js";
import { kindBadge } from "./palette.js";
import { NONE } from "./profile.js";
import { hotSource } from "./source.js";
import { describeWeight, shortened } from "./tooltip.js";
/** @import { State } from "./state.js" */
/** @import { Tally } from "./weights.js" */

const MOST_NEIGHBORS = 50;
const LONGEST_HEADING = 90;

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
    const button = element("button", "", bar, fittedName(name));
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
 * A comparison knows which instances there are, but not what they weigh.
 * @param {State} state
 * @param {{instance: number, name: string, share: number}[]} instances
 */
function instanceList({ search, profile }, instances) {
  const shown = instances.slice(0, MOST_NEIGHBORS);
  const items = distinctParts(shown.map(({ name }) => name)).map((text, index) => {
    const { instance, name, share } = shown[index];
    const bar = profile.data.changes ? "" : meter("span", formatShare(share), share);
    const item = element("li", "", bar, element("span", "name", shortened(text)));
    item.classList.toggle("found", Boolean(search?.instances[instance]));
    item.title = name;
    return item;
  });
  if (instances.length > shown.length) {
    items.push(element("li", "soft", `and ${formatCount(instances.length - shown.length)} more`));
  }
  const title = element("h3", "", `${formatCount(instances.length)} instances`);
  const section = element("div", "", title, element("ul", "", ...items));
  section.id = "instances";
  return section;
}

/**
 * Those that have weight, heaviest first, but after those that the search found.
 * @param {State} state
 * @param {number} id
 * @param {Tally} tally
 * @param {number} whole the function's total
 */
function weighInstances({ profile, search }, id, tally, whole) {
  /** @param {{instance: number}} entry */
  const found = ({ instance }) => search?.instances[instance] ?? 0;
  return profile
    .instancesOf(id)
    .map((entry) => ({ ...entry, share: shareOf(tally.total[entry.instance + 1], whole) }))
    .filter(({ share }) => share > 0 || profile.data.changes)
    .sort((left, right) => found(right) - found(left) || right.share - left.share);
}

/**
 * @param {State} state
 * @param {number} id
 */
function describeFunction(state, id) {
  const { profile, weights } = state;
  const { name, module, qualifier, kind } = profile.functions[id];
  const change = profile.data.totalChanges?.[id];
  // In a comparison, a function that only the other side has still has callers to show.
  const side = weights.functions.total[id] > 0 ? weights : (state.otherWeights ?? weights);
  const total = side.functions.total[id];
  const { callers, callees, sites, instances: tally } = side.around(id);
  const instances = weighInstances(state, id, tally, total);
  const title = instances.length === 1 ? instances[0].name : name;
  const heading = fitName(title, LONGEST_HEADING);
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
    element("h2", "", heading, kindBadge(state, id)),
    heading === title ? "" : element("details", "", element("summary", "soft", "Full name"), title),
    ...(change ? changeSentences(state, id) : [summary, ...describeFunctionBlocks(state, id)]),
    instances.length > 1 ? instanceList(state, instances) : "",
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
  state.watch(["range", "lanes", "selected", "query"], () => {
    const { selected } = state.choices;
    const parts = selected === NONE ? [] : describeFunction(state, selected);
    byId("details").replaceChildren(...parts);
    fitNames([byId("details")]);
    revealHottestLine();
  });
  new ResizeObserver(() => fitNames([byId("details")])).observe(byId("details"));
}
