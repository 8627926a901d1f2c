// A track for each thread. Dragging over them, or choosing threads, filters the rest of the page.
import { byId, element, freshCanvas, onKeys } from "./dom.js";
import { formatMoment, formatShare, shareOf } from "./format.js";
import { themeValue, tint } from "./palette.js";
import { connectRange } from "./range.js";
import { cellFilter } from "./weights.js";
/** @import { State } from "./state.js" */

const LANE_HEIGHT = 22;
const TRACK_HEIGHT = 18;
const NARROWEST_BAR = 3;
const TICK_SPACING = 90;
const UNCLIPPED_BARS = 0.96;
/** The layers of a bar, from the bottom. */
const LAYERS = /** @type {const} */ (["match", "native", "kernel", "ready", "off-CPU"]);

/**
 * The layer of each run's own weight.
 * @param {State} state
 */
function runLayers({ profile, search }) {
  const usual = profile.data.isBlocked ? "off-CPU" : "native";
  const byFunction = profile.functions.map(({ kind }) =>
    LAYERS.indexOf(kind === "kernel" || kind === "ready" || kind === "off-CPU" ? kind : usual),
  );
  return profile.runs.lastNodes.map((node, run) =>
    search?.runs[run] ? LAYERS.indexOf("match") : byFunction[profile.nodeFunctions[node]],
  );
}

/**
 * Weights by lane, then by bar and layer.
 * @param {State} state
 * @param {number} slicesPerBar
 */
function sumBars(state, slicesPerBar) {
  const { runs, data, finalWeights } = state.profile;
  const { cellLanes, cellSlices } = data;
  const layers = runLayers(state);
  const size = Math.ceil(data.sliceCount / slicesPerBar) * LAYERS.length;
  const lanes = data.lanes.map(() => new Float64Array(size));
  for (let cell = 0; cell < cellSlices.length; cell++) {
    const bar = Math.floor(cellSlices[cell] / slicesPerBar);
    lanes[cellLanes[cell]][bar * LAYERS.length + layers[runs.ofCell[cell]]] += finalWeights[cell];
  }
  return lanes;
}

/**
 * @param {Float64Array} bars
 * @param {number} start of one bar's layers
 */
function barWeight(bars, start) {
  return LAYERS.reduce((sum, _, layer) => sum + bars[start + layer], 0);
}

/**
 * A weight that few bars exceed, so that one spike does not flatten the rest.
 * @param {Float64Array[]} lanes
 */
function heavyBar(lanes) {
  const weights = [];
  for (const bars of lanes) {
    for (let start = 0; start < bars.length; start += LAYERS.length) {
      weights.push(barWeight(bars, start));
    }
  }
  const sorted = new Float64Array(weights.filter(Boolean)).sort();
  return sorted[Math.floor(sorted.length * UNCLIPPED_BARS)] ?? 1;
}

export class TimelineView {
  #tracks = byId("tracks");

  /** @param {State} state */
  constructor(state) {
    this.state = state;
    this.buttons = this.#makeButtons();
    byId("lanes").append(...this.buttons);
    state.watch(["shown"], () => {
      byId("timeline").hidden = this.data.sliceNs === 0;
      this.#drawAxis();
    });
    state.watch(["range"], () => this.#showShares());
    state.watch(["lanes"], () => this.#markButtons());
    state.watch(["lanes", "query", "isDark"], () => this.#drawTracks());
    new ResizeObserver(() => {
      this.#drawAxis();
      this.#drawTracks();
    }).observe(this.#tracks);
    connectRange(state, this.#tracks);
  }

  get data() {
    return this.state.profile.data;
  }

  #showShares() {
    const { lanes, cellLanes, cellWeights } = this.data;
    const keepsCell = cellFilter(this.state.profile, this.state.choices.range, []);
    const weights = new Float64Array(lanes.length);
    for (let cell = 0; cell < cellLanes.length; cell++) {
      weights[cellLanes[cell]] += keepsCell(cell) ? cellWeights[cell] : 0;
    }
    const whole = weights.reduce((sum, weight) => sum + weight, 0);
    this.buttons.forEach((button, lane) => {
      const share = formatShare(shareOf(weights[lane], whole));
      button.lastElementChild?.replaceChildren(share);
    });
  }

  #makeButtons() {
    return this.data.lanes.map(({ name, detail }, lane) => {
      const parts = [element("span", "", name), element("span", "soft", detail)];
      const button = element("button", "", ...parts, element("span", ""));
      button.title = `${name}: click for this thread alone, or with Shift to add it`;
      button.tabIndex = lane === 0 ? 0 : -1;
      button.addEventListener("click", (event) =>
        this.#choose(lane, event.shiftKey || event.ctrlKey || event.metaKey),
      );
      onKeys(button, {
        ArrowUp: () => this.buttons[lane - 1]?.focus(),
        ArrowDown: () => this.buttons[lane + 1]?.focus(),
      });
      return button;
    });
  }

  /**
   * @param {number} lane
   * @param {boolean} keepsOthers
   */
  #choose(lane, keepsOthers) {
    const { lanes } = this.state.choices;
    const others = keepsOthers ? lanes.filter((other) => other !== lane) : [];
    const isDropped = lanes.includes(lane) && (keepsOthers || lanes.length === 1);
    this.state.update({ lanes: isDropped ? others : [...others, lane] });
  }

  #markButtons() {
    this.buttons.forEach((button, lane) =>
      button.setAttribute("aria-pressed", String(this.state.choices.lanes.includes(lane))),
    );
  }

  #drawAxis() {
    const { startNs, sliceNs, sliceCount } = this.data;
    if (sliceNs === 0) {
      return;
    }
    const width = Math.max(1, this.#tracks.clientWidth);
    const nsPerPixel = (sliceNs * sliceCount) / width;
    const least = nsPerPixel * TICK_SPACING;
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
    const ticks = [];
    for (let index = 0; index < width / TICK_SPACING; index++) {
      const ns = (Math.ceil(startNs / step) + index) * step;
      const left = (ns - startNs) / nsPerPixel;
      if (left < width - TICK_SPACING / 2) {
        ticks.push(element("span", "", formatMoment(ns, step)));
        ticks[index].style.left = `${left}px`;
      }
    }
    byId("axis").replaceChildren(...ticks);
  }

  #drawTracks() {
    const { sliceCount, sliceNs, unit, lanes } = this.data;
    if (sliceNs === 0) {
      return;
    }
    const width = Math.max(1, this.#tracks.clientWidth);
    const slicesPerBar = Math.ceil((NARROWEST_BAR * sliceCount) / width);
    const sums = sumBars(this.state, slicesPerBar);
    const barNs = slicesPerBar * sliceNs;
    const full = Math.min(heavyBar(sums), unit.isTime ? barNs : Infinity);
    byId("scale").textContent = unit.isTime
      ? `full bar: ${Math.ceil((100 * full) / barNs)}% of the time`
      : `full bar: ${this.state.profile.formatWeight((1e9 * full) / barNs)}/s`;
    const context = freshCanvas("tracks-canvas", width, lanes.length * LANE_HEIGHT);
    const background = themeValue("--hover");
    const chosen = this.state.choices.lanes;
    context.translate(0, (LANE_HEIGHT - TRACK_HEIGHT) / 2);
    sums.forEach((bars, lane) => {
      context.globalAlpha = chosen.length === 0 || chosen.includes(lane) ? 1 : 0.3;
      context.fillStyle = background;
      context.fillRect(0, 0, width, TRACK_HEIGHT);
      this.#drawBars(context, bars, (width * slicesPerBar) / sliceCount, full);
      context.translate(0, LANE_HEIGHT);
    });
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Float64Array} bars
   * @param {number} barWidth
   * @param {number} full the weight that fills a track's height
   */
  #drawBars(context, bars, barWidth, full) {
    const colors = LAYERS.map((name) => tint(this.state, name, name === "off-CPU" ? 0.6 : 1.3));
    for (let start = 0; start < bars.length; start += LAYERS.length) {
      const scale = TRACK_HEIGHT / Math.max(full, barWeight(bars, start));
      const left = Math.round((start / LAYERS.length) * barWidth);
      const right = Math.round((start / LAYERS.length + 1) * barWidth);
      let top = TRACK_HEIGHT;
      colors.forEach((color, layer) => {
        const height = bars[start + layer] * scale;
        if (height > 0) {
          top -= height;
          context.fillStyle = color;
          context.fillRect(left, top, right - left, height);
        }
      });
    }
  }
}
