// Draws the boxes of a flame graph on a canvas.
import { frameVerdict } from "./changes.js";
import { formatPlural } from "./format.js";
import { thinFrames } from "./frames.js";
import { fitName } from "./names.js";
import { frameColor, themeValue, tint } from "./palette.js";
/** @import { Box, Frame } from "./frames.js" */
/** @import { State } from "./state.js" */

export const ROW_HEIGHT = 19;
const BOX_HEIGHT = ROW_HEIGHT - 1;
const LABEL_PADDING = 4;
const LABEL_BASELINE = 13;
const FEWEST_LETTERS = 3;
const HATCH_STEP = 7;
export const MARK_WIDTH = 4;

export class FlamePainter {
  /** @type {{box: Box, left: number}[]} of matches that are too thin to be seen otherwise */
  marks = [];

  /**
   * @param {State} state
   * @param {CanvasRenderingContext2D} context
   */
  constructor(state, context) {
    this.state = state;
    this.context = context;
    this.textColor = themeValue("--text");
    this.matchColor = themeValue("--match");
    this.width = context.canvas.clientWidth;
    this.font = `11px ${themeValue("--mono")}`;
    context.font = this.font;
    this.letterWidth = context.measureText("m").width;
  }

  /**
   * @param {Box} box
   * @param {boolean} isAboveZoom
   */
  paint(box, isAboveZoom) {
    const { context, state } = this;
    const { frame } = box;
    context.globalAlpha = isAboveZoom ? 0.55 : 1;
    context.fillStyle = frame ? frameColor(state, frame) : tint(state, "other", 0.55);
    if (box.width < 2 * LABEL_PADDING) {
      context.fillRect(box.left, box.row * ROW_HEIGHT, box.width * 0.85, BOX_HEIGHT);
    } else {
      this.#trace(box, 0);
      context.fill();
    }
    if (frame) {
      this.#decorate(box, frame);
    } else {
      this.#label(box, formatPlural(thinFrames(box).length, "thin frame"), "italic");
    }
    context.globalAlpha = 1;
  }

  /**
   * Makes a match seen, however thin it is and however deep in a run of thin frames.
   * @param {Box} box
   */
  markMatch(box) {
    const { context, state } = this;
    const { frame } = box;
    const isHidden = frame
      ? box.width < MARK_WIDTH && state.search?.finds(frame)
      : state.search && thinFrames(box).some((thin) => state.search?.leadsToMatch(thin));
    if (isHidden) {
      const left = Math.min(box.left, this.width - MARK_WIDTH);
      context.fillStyle = this.matchColor;
      context.fillRect(left, box.row * ROW_HEIGHT, MARK_WIDTH, BOX_HEIGHT);
      context.fillRect(left, (box.row + 1) * ROW_HEIGHT - 3, box.width, 2);
      this.marks.push({ box, left });
    }
  }

  /**
   * @param {Box} box
   * @param {string} color
   * @param {number} thickness
   */
  outline(box, color, thickness) {
    this.context.strokeStyle = color;
    this.context.lineWidth = thickness;
    this.#trace(box, thickness / 2);
    this.context.stroke();
  }

  /**
   * @param {Box} box
   * @param {Frame} frame
   */
  #decorate(box, frame) {
    const { profile, choices } = this.state;
    const kind = profile.kindOf(frame.id, frame.isInlined);
    const verdict = frameVerdict(this.state, frame);
    const { name } = profile.functions[frame.id];
    if (kind === "truncated") {
      this.#hatch(box);
    }
    if (this.state.search?.finds(frame)) {
      this.#fadeBeyond(box, Math.max(MARK_WIDTH, box.width * this.state.search.partOf(frame)));
    }
    const arrow = verdict ? { grew: "▲ ", shrank: "▼ " }[verdict] : "";
    this.#label(box, name, kind === "inlined" ? "italic" : "", arrow);
    if (frame.id === choices.selected && box.width > LABEL_PADDING) {
      this.outline(box, this.textColor, 1);
    }
  }

  /**
   * @param {Box} box
   * @param {number} inset
   */
  #trace({ left, row, width }, inset) {
    const inner = Math.max(1, width - 1 - 2 * inset);
    const top = row * ROW_HEIGHT + inset;
    this.context.beginPath();
    this.context.roundRect(left + inset, top, inner, BOX_HEIGHT - 2 * inset, 2);
  }

  /**
   * @param {Box} box
   * @param {number} matchedWidth
   */
  #fadeBeyond(box, matchedWidth) {
    if (box.width - matchedWidth > 1) {
      this.context.fillStyle = tint(this.state, "match", 0.35);
      this.#trace({ ...box, left: box.left + matchedWidth, width: box.width - matchedWidth }, 0);
      this.context.fill();
    }
  }

  /** @param {Box} box */
  #hatch(box) {
    const { context } = this;
    const top = box.row * ROW_HEIGHT;
    context.save();
    this.#trace(box, 0);
    context.clip();
    context.beginPath();
    for (let x = box.left - BOX_HEIGHT; x < box.left + box.width; x += HATCH_STEP) {
      context.moveTo(x, top + BOX_HEIGHT);
      context.lineTo(x + BOX_HEIGHT, top);
    }
    context.strokeStyle = tint(this.state, "truncated", 0.6);
    context.lineWidth = 2;
    context.stroke();
    context.restore();
  }

  /**
   * @param {Box} box
   * @param {string} name
   * @param {string} style
   */
  #label(box, name, style, prefix = "") {
    const room = box.width - 2 * LABEL_PADDING;
    const letters = Math.floor(room / this.letterWidth);
    if (letters < Math.min(FEWEST_LETTERS + 1, name.length)) {
      return;
    }
    const text = prefix + fitName(name, letters - prefix.length);
    this.context.font = `${style} ${this.font}`;
    this.context.fillStyle = this.textColor;
    const baseline = box.row * ROW_HEIGHT + LABEL_BASELINE;
    this.context.fillText(text, box.left + LABEL_PADDING, baseline, room);
  }
}
