// The frames of a flame graph, and their places. Both are worked out only as far as they are seen,
// so the cost follows the size of the screen more than that of the profile.
import { NONE, ROOT } from "./profile.js";
/** @import { Weights } from "./weights.js" */

/**
 * @typedef {object} Source what all frames of one graph share
 * @property {Weights} weights
 * @property {Weights | null} other the other side of a comparison
 * @property {boolean} isInverted
 *
 * A box's path has the function of each frame below the root. For a run of thin frames, it ends
 * with the bitwise complement of `firstThin`.
 * @typedef {object} Box
 * @property {Frame | null} frame null for a run of frames that are too thin to draw
 * @property {number} [firstThin] where that run starts among its parent's children
 * @property {Box | null} parent
 * @property {number} row
 * @property {number} left
 * @property {number} width
 */

const THINNEST_BOX = 0.75;
/** When a run of thin frames is zoomed to: the least width of each, and that of those left over. */
const THINNEST_SPREAD = 24;
const LEFT_OVER_WIDTH = 150;

/** One function at one place in the graph: it merges the nodes of all its lines. */
export class Frame {
  /** @type {Frame[] | null} */
  #children = null;
  /** @type {number[]} */
  nodes = [];
  /** @type {number[]} when inverted, the leaf from which each node was reached */
  leaves = [];
  total = 0;
  otherTotal = 0;
  isInlined = false;

  /**
   * @param {Source} source
   * @param {Frame | null} parent
   * @param {number} id of the function
   */
  constructor(source, parent, id) {
    this.source = source;
    this.parent = parent;
    this.id = id;
  }

  /** @param {Source} source */
  static root(source) {
    const root = new Frame(source, null, ROOT);
    root.nodes = [ROOT];
    root.total = source.weights.whole;
    root.otherTotal = source.other?.whole ?? 0;
    return root;
  }

  /** The functions from below the root down to this one. */
  get path() {
    const path = [];
    for (let frame = /** @type {Frame} */ (this); frame.parent; frame = frame.parent) {
      path.push(frame.id);
    }
    return path.reverse();
  }

  /**
   * The weight that is spent in this frame itself. When inverted, only the first level has any.
   * @param {Weights} weights
   */
  self(weights) {
    const isCaller = this.source.isInverted && this.parent?.parent;
    return isCaller ? 0 : this.nodes.reduce((sum, node) => sum + weights.self(node), 0);
  }

  /** Heaviest first. */
  get children() {
    if (!this.#children) {
      /** @type {Map<number, Frame>} */
      const found = new Map();
      if (this.source.isInverted) {
        this.#findCallers(found);
      } else {
        this.#findCallees(found);
      }
      this.#children = [...found.values()]
        .filter((child) => child.total > 0)
        .sort((left, right) => right.total - left.total || left.id - right.id);
    }
    return this.#children;
  }

  /** @param {Map<number, Frame>} found */
  #findCallees(found) {
    const { weights, other } = this.source;
    const { ends } = weights.profile;
    for (const node of this.nodes) {
      for (let child = node + 1; child < ends[node]; child = ends[child]) {
        this.#join(found, child, weights.total(child), other ? other.total(child) : 0);
      }
    }
  }

  /** @param {Map<number, Frame>} found */
  #findCallers(found) {
    const { weights, other } = this.source;
    const { parents, runs } = weights.profile;
    const leaves = this.parent ? this.leaves : runs.lastNodes;
    for (let index = 0; index < leaves.length; index++) {
      const leaf = leaves[index];
      const node = this.parent ? parents[this.nodes[index]] : leaf;
      if (node !== ROOT) {
        const caller = this.#join(found, node, weights.self(leaf), other ? other.self(leaf) : 0);
        caller?.leaves.push(leaf);
      }
    }
  }

  /**
   * @param {Map<number, Frame>} found
   * @param {number} node
   * @param {number} weight
   * @param {number} otherWeight
   */
  #join(found, node, weight, otherWeight) {
    if (weight === 0 && otherWeight === 0) {
      return null;
    }
    const { nodeFunctions, nodeInlined } = this.source.weights.profile;
    let child = found.get(nodeFunctions[node]);
    if (!child) {
      child = new Frame(this.source, this, nodeFunctions[node]);
      found.set(child.id, child);
    }
    child.nodes.push(node);
    child.total += weight;
    child.otherTotal += otherWeight;
    child.isInlined ||= nodeInlined[node] > 0;
    return child;
  }
}

export class Layout {
  /**
   * @param {Frame} root
   * @param {number[]} zoom a path, followed as far as it has weight
   * @param {number} width
   */
  constructor(root, zoom, width) {
    /** @type {Box} the frame that is zoomed to */
    this.top = { frame: root, parent: null, row: 0, left: 0, width };
    /** @type {Box[][]} */
    this.rows = [[this.top]];
    this.isWhole = false;
    /** The first of the top's children that is in view, if thin frames are zoomed to. */
    this.firstSpread = NONE;
    for (const id of zoom) {
      const frame = this.top.frame?.children.find((child) => child.id === id);
      if (!frame) {
        this.firstSpread = id < 0 && this.top.frame?.children[~id] ? ~id : NONE;
        break;
      }
      this.top = { frame, parent: this.top, row: this.rows.length, left: 0, width };
      this.rows.push([this.top]);
    }
  }

  /** @param {number} rowCount */
  extendTo(rowCount) {
    while (!this.isWhole && this.rows.length < rowCount) {
      const row = this.rows[this.rows.length - 1].flatMap((box) =>
        box === this.top && this.firstSpread !== NONE
          ? spreadChildren(box, this.firstSpread)
          : placeChildren(box),
      );
      this.isWhole = row.length === 0;
      if (!this.isWhole) {
        this.rows.push(row);
      }
    }
  }

  /**
   * The box at the end of a path, or at its last part that is drawn.
   * @param {number[]} path
   */
  find(path) {
    this.extendTo(path.length + 1);
    let found = this.rows[0][0];
    for (const id of path) {
      const next = this.rows[found.row + 1]?.find(
        (box) => box.parent === found && (box.frame ? box.frame.id === id : id < 0),
      );
      if (!next) {
        break;
      }
      found = next;
    }
    return found;
  }
}

/** @param {Box} parent */
function placeChildren(parent) {
  if (!parent.frame) {
    return [];
  }
  /** @type {Box[]} */
  const boxes = [];
  const scale = parent.width / parent.frame.total;
  const row = parent.row + 1;
  let left = parent.left;
  let thinWidth = 0;
  for (const frame of parent.frame.children) {
    const width = frame.total * scale;
    if (width >= THINNEST_BOX) {
      boxes.push({ frame, parent, row, left, width });
      left += width;
    } else {
      thinWidth += width;
    }
  }
  // Left blank, the thin frames would pass for their parent's own weight.
  if (thinWidth > 0) {
    boxes.push({ frame: null, firstThin: boxes.length, parent, row, left, width: thinWidth });
  }
  return boxes;
}

/**
 * Gives the whole width to as many children as can be told apart. A box that is not to scale leads
 * to the rest, as thousands of equal frames would be too thin at any zoom.
 * @param {Box} parent
 * @param {number} first
 */
function spreadChildren(parent, first) {
  const children = parent.frame?.children ?? [];
  let end = first + 1;
  let sum = children[first].total;
  for (; end < children.length; sum += children[end++].total) {
    const { total } = children[end];
    if (((parent.width - LEFT_OVER_WIDTH) * total) / (sum + total) < THINNEST_SPREAD) {
      break;
    }
  }
  const scale = (parent.width - (end < children.length ? LEFT_OVER_WIDTH : 0)) / sum;
  const row = parent.row + 1;
  let left = 0;
  /** @type {Box[]} */
  const boxes = [];
  for (const frame of children.slice(first, end)) {
    boxes.push({ frame, parent, row, left, width: frame.total * scale });
    left += frame.total * scale;
  }
  if (end < children.length) {
    boxes.push({ frame: null, firstThin: end, parent, row, left, width: LEFT_OVER_WIDTH });
  }
  return boxes;
}

/** @param {Box} box */
export function thinFrames({ parent, firstThin }) {
  return parent?.frame?.children.slice(firstThin) ?? [];
}

/**
 * @param {Box} box
 * @returns {number[]}
 */
export function pathOf({ frame, parent, firstThin = 0 }) {
  return frame?.path ?? [...(parent?.frame?.path ?? []), ~firstThin];
}
