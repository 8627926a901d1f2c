// The flame graph: scrolling, pointer and keyboard. Its canvas is only as tall as what is seen.
import { byId, clamp, freshCanvas, onKeys } from "./dom.js";
import { FlamePainter, MARK_WIDTH, ROW_HEIGHT } from "./flame_painter.js";
import { Frame, Layout, pathOf, thinFrames } from "./frames.js";
import { themeValue } from "./palette.js";
import { describeBox, hideTooltip, showTooltip } from "./tooltip.js";
/** @import { Box } from "./frames.js" */
/** @import { State } from "./state.js" */

/** Laid out below the last row in view, so that there is always somewhere to scroll to. */
const ROWS_AHEAD = 10;
/** Kept in view above a frame that is zoomed to. */
const ROWS_ABOVE = 3;

export class FlameView {
  #view = byId("flame");
  /** @type {number[]} the path of the frame that the keyboard is on */
  #cursor = [];
  /** @type {FlamePainter["marks"]} */
  #marks = [];
  /** @type {Iterator<Frame, void> | null} the matches that have not been led to yet */
  #tour = null;
  #matchTurn = 0;

  /** @param {State} state */
  constructor(state) {
    this.state = state;
    this.root = this.#newRoot();
    this.layout = new Layout(this.root, [], 0);
    state.watch(["range", "lanes", "isInverted"], () => (this.root = this.#newRoot()));
    state.watch(["range", "lanes", "isInverted", "zoom"], () => this.#layOut());
    state.watch(["isInverted", "zoom"], () => this.#scrollToZoom());
    state.watch(["range", "lanes", "isInverted", "zoom", "query", "selected", "isDark"], () =>
      this.#draw(),
    );
    state.watch(["range", "lanes", "isInverted", "query"], () => (this.#tour = null));
    state.watch(["matchTurn"], () => this.#showNextMatch());
    state.watch(["range", "lanes", "isInverted", "zoom"], () => this.#showCaption());
    new ResizeObserver(() => {
      this.#layOut();
      this.#draw();
    }).observe(this.#view);
    this.#listenToPointer();
    this.#listenToKeys();
  }

  #newRoot() {
    const { weights, otherWeights, choices } = this.state;
    return Frame.root({ weights, other: otherWeights, isInverted: choices.isInverted });
  }

  #layOut() {
    this.layout = new Layout(this.root, this.state.choices.zoom, this.#view.clientWidth);
    hideTooltip();
  }

  /** A finger cannot hover, so the frame that it tapped has its figures under the graph. */
  #showCaption() {
    const { weights, choices } = this.state;
    const isEmpty = weights.whole === 0 && (choices.range !== null || choices.lanes.length > 0);
    byId("caption").replaceChildren(...describeBox(this.state, this.layout.top));
    byId("empty").hidden = !isEmpty;
    byId("empty").textContent = choices.range
      ? `This range is empty${choices.lanes.length > 0 ? " for the chosen threads" : ""}.`
      : "There are no samples to show.";
  }

  /** After the last match comes the first again. */
  #showNextMatch() {
    const { search, choices } = this.state;
    const isAsked = choices.matchTurn !== this.#matchTurn;
    this.#matchTurn = choices.matchTurn;
    if (isAsked && search) {
      let frame = this.#tour?.next().value;
      if (!frame) {
        this.#tour = search.matchesIn(this.root.children);
        frame = this.#tour.next().value;
      }
      if (frame) {
        this.#zoomToPath(frame.path, frame);
      }
    }
  }

  /** @param {number} scrollTop that there must be room for, if the graph is that tall */
  #extend(scrollTop) {
    const lastSeen = Math.ceil((scrollTop + this.#view.clientHeight) / ROW_HEIGHT);
    this.layout.extendTo(lastSeen + ROWS_AHEAD);
    byId("flame-extent").style.height = `${this.layout.rows.length * ROW_HEIGHT}px`;
  }

  #scrollToZoom() {
    const scrollTop = Math.max(0, this.layout.top.row - ROWS_ABOVE) * ROW_HEIGHT;
    this.#extend(scrollTop);
    this.#view.scrollTop = scrollTop;
  }

  #draw() {
    this.#extend(this.#view.scrollTop);
    const { scrollTop, clientWidth, clientHeight } = this.#view;
    const context = freshCanvas("flame-canvas", clientWidth, clientHeight);
    context.translate(0, -scrollTop);
    const painter = new FlamePainter(this.state, context);
    const first = Math.floor(scrollTop / ROW_HEIGHT);
    for (const row of this.layout.rows.slice(first, first + clientHeight / ROW_HEIGHT + 2)) {
      row.forEach((box) => painter.paint(box, box.row < this.layout.top.row));
      row.forEach((box) => painter.markMatch(box));
    }
    this.#marks = painter.marks;
    if (this.#view.matches(":focus-visible")) {
      painter.outline(this.layout.find(this.#cursor), themeValue("--focus"), 2.5);
    }
  }

  /** @param {MouseEvent} event */
  #boxAt({ offsetX, offsetY }) {
    const row = Math.floor((offsetY + this.#view.scrollTop) / ROW_HEIGHT);
    const mark = this.#marks.find(
      ({ box, left }) => box.row === row && Math.abs(offsetX - left - MARK_WIDTH / 2) <= MARK_WIDTH,
    );
    const boxes = this.layout.rows[row] ?? [];
    return mark?.box ?? boxes.find(({ left, width }) => offsetX >= left && offsetX < left + width);
  }

  /** @param {Box | undefined} box */
  #zoomTo(box) {
    if (box) {
      const frame = box.frame ?? this.state.search?.matchesIn(thinFrames(box)).next().value;
      this.#zoomToPath(frame ? frame.path : pathOf(box), frame ?? null);
    }
  }

  /**
   * @param {number[]} zoom
   * @param {Frame | null} frame at its end
   */
  #zoomToPath(zoom, frame) {
    this.#cursor = frame ? zoom : zoom.slice(0, -1);
    this.state.update(frame ? { zoom, selected: frame.id } : { zoom });
  }

  #listenToPointer() {
    const canvas = byId("flame-canvas");
    canvas.addEventListener("click", (event) => this.#zoomTo(this.#boxAt(event)));
    canvas.addEventListener("mouseleave", hideTooltip);
    canvas.addEventListener("pointermove", (event) => {
      const box = event.pointerType === "touch" ? undefined : this.#boxAt(event);
      canvas.style.cursor = box ? "pointer" : "";
      if (box) {
        showTooltip(describeBox(this.state, box), event.clientX, event.clientY);
      } else {
        hideTooltip();
      }
    });
    this.#view.addEventListener("scroll", () => this.#draw());
  }

  #listenToKeys() {
    const current = () => this.layout.find(this.#cursor);
    onKeys(this.#view, {
      ArrowUp: () => this.#moveTo(current().parent),
      ArrowDown: () => this.#moveTo(this.#firstChild(current())),
      ArrowLeft: () => this.#moveTo(this.#beside(current(), -1)),
      ArrowRight: () => this.#moveTo(this.#beside(current(), 1)),
      Home: () => this.#moveTo(this.layout.top),
      Enter: () => this.#zoomTo(current()),
    });
    this.#view.addEventListener("focus", () => this.#draw());
    this.#view.addEventListener("blur", () => {
      hideTooltip();
      this.#draw();
    });
  }

  /** @param {Box} parent */
  #firstChild(parent) {
    this.layout.extendTo(parent.row + 2);
    return this.layout.rows[parent.row + 1]?.find((box) => box.parent === parent);
  }

  /**
   * @param {Box} box
   * @param {number} step
   */
  #beside(box, step) {
    const row = this.layout.rows[box.row];
    return row[row.indexOf(box) + step];
  }

  /** @param {Box | null | undefined} box */
  #moveTo(box) {
    if (!box) {
      return;
    }
    const view = this.#view;
    const bottom = (box.row + 1) * ROW_HEIGHT;
    this.#cursor = pathOf(box);
    this.#extend(bottom);
    view.scrollTop = clamp(view.scrollTop, bottom - view.clientHeight, bottom - ROW_HEIGHT);
    const lines = describeBox(this.state, box);
    const { left, top } = view.getBoundingClientRect();
    byId("announcement").textContent = lines.map((line) => line.textContent).join(". ");
    showTooltip(lines, left + box.left, top + bottom - view.scrollTop);
    this.state.update({ selected: box.frame?.id ?? this.state.choices.selected });
  }
}
