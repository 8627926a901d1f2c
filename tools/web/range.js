// Choosing a range of time, by pointer or keyboard, on anything that spans the time axis.
import { clamp, element, onKeys } from "./dom.js";
/** @import { State } from "./state.js" */

const SHORTEST_DRAG = 3;
const KEY_STEPS = 20;

/**
 * @param {State} state
 * @param {HTMLElement} surface
 * @param {number} clientX
 */
function sliceAt(state, surface, clientX) {
  const { left, width } = surface.getBoundingClientRect();
  const { sliceCount } = state.profile.data;
  return clamp(Math.floor(((clientX - left) / width) * sliceCount), 0, sliceCount - 1);
}

/**
 * @param {State} state
 * @param {HTMLElement} surface
 */
function listenToDrags(state, surface) {
  let startX = 0;
  let hasMoved = false;
  surface.addEventListener("pointerdown", (event) => {
    if (event.button === 0) {
      surface.setPointerCapture(event.pointerId);
      startX = event.clientX;
      hasMoved = false;
    }
  });
  surface.addEventListener("pointermove", ({ pointerId, clientX }) => {
    const isFar = hasMoved || Math.abs(clientX - startX) >= SHORTEST_DRAG;
    if (surface.hasPointerCapture(pointerId) && isFar) {
      const ends = [startX, clientX].map((x) => sliceAt(state, surface, x));
      hasMoved = true;
      state.drag({ from: Math.min(...ends), to: Math.max(...ends) + 1 });
    }
  });
  surface.addEventListener("pointerup", ({ pointerId }) => {
    if (surface.hasPointerCapture(pointerId) && !hasMoved) {
      state.update({ range: null });
    }
  });
  surface.addEventListener("lostpointercapture", () => state.endDrag());
}

/**
 * @param {State} state
 * @param {number} direction
 * @param {boolean} resizes
 */
function moveRange(state, direction, resizes) {
  const { sliceCount } = state.profile.data;
  const { range } = state.choices;
  const step = Math.ceil(sliceCount / KEY_STEPS);
  if (!range) {
    const from = direction > 0 ? 0 : sliceCount - step;
    state.update({ range: { from, to: from + step } });
  } else if (resizes) {
    const to = clamp(range.to + direction * step, range.from + 1, sliceCount);
    state.update({ range: { from: range.from, to } });
  } else {
    const shift = clamp(direction * step, -range.from, sliceCount - range.to);
    state.update({ range: { from: range.from + shift, to: range.to + shift } });
  }
}

/**
 * @param {State} state
 * @param {HTMLElement} marker
 */
function placeRange({ choices, profile }, marker) {
  const range = choices.draggedRange ?? choices.range;
  marker.hidden = !range;
  if (range) {
    marker.style.left = `${(100 * range.from) / profile.data.sliceCount}%`;
    marker.style.width = `${(100 * (range.to - range.from)) / profile.data.sliceCount}%`;
  }
}

/**
 * @param {State} state
 * @param {HTMLElement} surface
 */
export function connectRange(state, surface) {
  const marker = element("div", "range");
  surface.append(marker);
  state.watch(["range", "draggedRange"], () => placeRange(state, marker));
  listenToDrags(state, surface);
  onKeys(surface, {
    ArrowLeft: (event) => moveRange(state, -1, event.shiftKey),
    ArrowRight: (event) => moveRange(state, 1, event.shiftKey),
  });
}
