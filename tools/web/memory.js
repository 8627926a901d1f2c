// The live heap and the resident memory over time, above the threads.
import { byId, clamp, element, freshCanvas } from "./dom.js";
import { formatAmount, formatMoment } from "./format.js";
import { themeValue, tint } from "./palette.js";
import { connectRange } from "./range.js";
import { hideTooltip, showTooltip } from "./tooltip.js";
/** @import { Memory } from "./data.js" */
/** @import { State } from "./state.js" */

/** @typedef {{name: string, levels: number[], color: string, isLine?: boolean}} Curve */

const CHART_HEIGHT = 76;
const CHART_HEADROOM = 5;

/**
 * The part of the live heap that the search and the chosen threads keep, at each slice's end.
 * @param {State} state
 * @param {Memory} memory
 * @returns {Curve[]}
 */
function chosenPart(state, memory) {
  const { profile, search, choices } = state;
  const { lives, cellSlices, cellLanes, cellWeights, sliceCount, sliceNs, unit } = profile.data;
  if (!lives || unit.symbols.length === 0 || (!search && choices.lanes.length === 0)) {
    return [];
  }
  const changes = new Float64Array(sliceCount + 1);
  cellSlices.forEach((slice, cell) => {
    const isChosen = choices.lanes.length === 0 || choices.lanes.includes(cellLanes[cell]);
    if (isChosen && (search?.runs[profile.runs.ofCell[cell]] ?? true)) {
      const lifetime = lives.lifetimes[cell];
      changes[slice + lives.delays[cell]] += cellWeights[cell];
      changes[lifetime > 0 ? slice + lifetime : sliceCount] -= cellWeights[cell];
    }
  });
  let level = 0;
  const sums = changes.map((change) => (level += change));
  // Blocks that were never freed leave the whole heap's curve when their process ends.
  const levels = memory.live.map((whole, slice) =>
    Math.min(whole, sums[Math.floor((slice * memory.sliceNs) / sliceNs)]),
  );
  const name = search ? "Matches" : "Chosen threads";
  return [{ name, levels, color: tint(state, "match", 1.3) }];
}

/**
 * @param {State} state
 * @param {Memory} memory
 * @returns {Curve[]}
 */
function listCurves(state, memory) {
  const resident = { levels: memory.resident, color: themeValue("--focus"), isLine: true };
  return [
    { name: "Live heap", levels: memory.live, color: tint(state, "native", 1.1) },
    ...chosenPart(state, memory),
    { name: "Resident", ...resident },
  ].filter(({ levels }) => levels.length > 0);
}

/**
 * The share of the chart's width that one level takes.
 * @param {State} state
 * @param {Memory} memory
 */
function levelWidth({ profile: { data } }, memory) {
  return memory.sliceNs / (data.sliceNs * data.sliceCount);
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Curve} curve
 * @param {number} step in pixels
 * @param {number} top the level that fills the chart
 */
function drawCurve(context, { levels, color, isLine }, step, top) {
  // A level that is narrower than a pixel would fade, so a pixel takes the highest of its own.
  const group = Math.ceil(1 / step);
  context.beginPath();
  for (let slice = 0; slice < levels.length; slice += group) {
    const level = Math.max(...levels.slice(slice, slice + group));
    const y = CHART_HEIGHT - ((CHART_HEIGHT - CHART_HEADROOM) * level) / top;
    context.lineTo(slice * step, y);
    context.lineTo((slice + group) * step, y);
  }
  if (isLine) {
    context.strokeStyle = color;
    context.lineWidth = 1.5;
    context.stroke();
  } else {
    context.lineTo(levels.length * step, CHART_HEIGHT);
    context.lineTo(0, CHART_HEIGHT);
    context.fillStyle = color;
    context.fill();
  }
}

/**
 * @param {State} state
 * @param {Memory} memory
 * @param {Curve[]} curves
 */
function drawChart(state, memory, curves) {
  const width = Math.max(1, byId("memory-chart").clientWidth);
  const context = freshCanvas("memory-canvas", width, CHART_HEIGHT);
  const step = width * levelWidth(state, memory);
  const top = Math.max(1, ...memory.live, ...memory.resident);
  context.fillStyle = themeValue("--hover");
  context.fillRect(0, 0, width, CHART_HEIGHT);
  curves.forEach((curve) => drawCurve(context, curve, step, top));
  const { isPeak, startNs } = state.profile.data;
  if (isPeak) {
    const x = (step * (memory.peakNs - startNs)) / memory.sliceNs;
    context.fillStyle = themeValue("--text");
    context.fillRect(clamp(Math.round(x), 0, width - 1), 0, 1, CHART_HEIGHT);
  }
}

/**
 * @param {Memory} memory
 * @param {Curve} curve
 */
function legendItem(memory, { name, levels, color, isLine }) {
  const swatch = element("i", isLine ? "line" : "");
  const most = formatAmount(Math.max(...levels), memory.unit);
  swatch.style.background = color;
  return element("li", "", swatch, name, element("span", "soft", `up to ${most}`));
}

/**
 * @param {State} state
 * @param {Memory} memory
 * @param {Curve[]} curves
 * @param {number} across from 0 to 1
 */
function describeLevels(state, memory, curves, across) {
  const last = curves[0].levels.length - 1;
  const slice = clamp(Math.floor(across / levelWidth(state, memory)), 0, last);
  const ns = state.profile.data.startNs + slice * memory.sliceNs;
  return [
    element("p", "name", formatMoment(ns, memory.sliceNs)),
    ...curves.map(({ name, levels }) =>
      element("p", "", `${name}: ${formatAmount(levels[slice], memory.unit)}`),
    ),
  ];
}

/** @param {State} state */
export function showMemory(state) {
  const { memory } = state.page;
  if (!memory) {
    return;
  }
  const chart = byId("memory-chart");
  /** @type {Curve[]} */
  let curves = [];
  const draw = () => state.profile.data.sliceNs > 0 && drawChart(state, memory, curves);
  byId("memory").hidden = false;
  state.watch(["lanes", "query", "isDark"], () => {
    curves = listCurves(state, memory);
    byId("memory-legend").replaceChildren(...curves.map((curve) => legendItem(memory, curve)));
    draw();
  });
  new ResizeObserver(draw).observe(chart);
  connectRange(state, chart);
  chart.addEventListener("pointermove", ({ clientX, clientY }) => {
    const { left, width } = chart.getBoundingClientRect();
    showTooltip(describeLevels(state, memory, curves, (clientX - left) / width), clientX, clientY);
  });
  chart.addEventListener("pointerleave", hideTooltip);
}
