// The hot source lines of one function, with a little of the text around them.
import { element, meter } from "./dom.js";
import { formatPlural, formatShare, shareOf } from "./format.js";
/** @import { SourceFile } from "./data.js" */
/** @import { State } from "./state.js" */
/** @import { Tally } from "./weights.js" */

/** @typedef {Map<number, {self: number, total: number}>} HotLines shares by line, hottest first */

const MOST_HOT_LINES = 30;
const CONTEXT_LINES = 2;

/**
 * @param {SourceFile} file
 * @param {HotLines} hot
 */
function linesToShow(file, hot) {
  const shown = new Set(hot.keys());
  for (const line of hot.keys()) {
    for (let near = line - CONTEXT_LINES; near <= line + CONTEXT_LINES; near++) {
      if (near in file.text) {
        shown.add(near);
      }
    }
  }
  return [...shown].sort((left, right) => left - right);
}

/** @param {string[]} texts */
function commonIndent(texts) {
  return Math.min(...texts.filter(Boolean).map((text) => text.length - text.trimStart().length));
}

/** @param {number | undefined} share */
function lineShareCell(share) {
  return share ? meter("td", formatShare(share), share) : element("td", "");
}

/**
 * @param {SourceFile} file
 * @param {HotLines} hot
 */
function sourceTable(file, hot) {
  const [hottest] = hot.keys();
  const lines = linesToShow(file, hot);
  const indent = commonIndent(lines.map((line) => file.text[line] ?? ""));
  const rows = lines.map((line, index) => {
    const shares = hot.get(line);
    const row = element(
      "tr",
      index > 0 && lines[index - 1] < line - 1 ? "gap" : "",
      lineShareCell(shares?.self),
      lineShareCell(shares?.total),
      element("td", "", String(line)),
      element("td", shares ? "" : "soft", file.text[line]?.slice(indent) ?? ""),
    );
    row.classList.toggle("hottest", line === hottest);
    return row;
  });
  const titles = ["Self", "Total", "Line", ""].map((title) => element("td", "soft", title));
  return element("table", "source", element("tr", "titles", ...titles), ...rows);
}

/**
 * @param {SourceFile} file
 * @param {HotLines} hot
 */
function sourceSection(file, hot) {
  const title = element("h3", "", `Hot lines in ${file.path.split("/").pop()}`);
  title.title = file.path;
  const parts = [title];
  if (file.problem) {
    parts.push(element("p", "soft", `No text from ${file.path}: ${file.problem}.`));
  } else if (file.isNewer) {
    parts.push(element("p", "warning", "This file is newer than the program: lines may be off."));
  } else if ([...hot.keys()].some((line) => !(line in file.text))) {
    parts.push(element("p", "soft", "The page lacks some of this text; try xagent annotate."));
  }
  return element("section", "", ...parts, sourceTable(file, hot));
}

/**
 * @param {State} state
 * @param {Tally} sites of the selected function
 * @param {number} whole its total
 */
export function hotSource({ profile }, sites, whole) {
  const known = sites.keys().filter((site) => profile.sitePlaces[site]);
  /** @type {Map<SourceFile, HotLines>} */
  const files = new Map();
  for (const site of known.slice(0, MOST_HOT_LINES)) {
    const { file, line } = profile.sitePlaces[site];
    const self = shareOf(sites.self[site], whole);
    const total = shareOf(sites.total[site], whole);
    files.set(file, (files.get(file) ?? new Map()).set(line, { self, total }));
  }
  const parts = [...files].map(([file, hot]) => sourceSection(file, hot));
  if (known.length > MOST_HOT_LINES) {
    const left = formatPlural(known.length - MOST_HOT_LINES, "lighter line");
    parts.push(element("p", "soft", `${left} not shown.`));
  }
  return parts;
}
