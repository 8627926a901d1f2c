// Sums over the part of a profile that the filters keep.
import { ROOT } from "./profile.js";
/** @import { Profile } from "./profile.js" */

/** @typedef {{from: number, to: number}} Range slices; `to` is excluded */

/** Weight by key. A stack counts once in a total, however often recursion repeats the key. */
export class Tally {
  /**
   * @param {Weights} weights
   * @param {number} keyCount
   */
  constructor(weights, keyCount) {
    this.weights = weights;
    this.self = new Float64Array(keyCount);
    this.total = new Float64Array(keyCount);
    this.countedUntil = new Int32Array(keyCount);
  }

  /**
   * @param {number} key
   * @param {number} node no lower than the last one added
   */
  add(key, node) {
    this.self[key] += this.weights.self[node];
    if (node >= this.countedUntil[key]) {
      this.total[key] += this.weights.total[node];
      this.countedUntil[key] = this.weights.profile.ends[node];
    }
  }

  /** The keys that have weight, heaviest first. */
  keys() {
    const keys = [];
    for (let key = 0; key < this.total.length; key++) {
      if (this.total[key] > 0) {
        keys.push(key);
      }
    }
    return keys.sort((left, right) => this.total[right] - this.total[left]);
  }
}

export class Weights {
  /**
   * @param {Profile} profile
   * @param {Range | null} range
   * @param {number[]} lanes empty for all
   */
  constructor(profile, range, lanes) {
    this.profile = profile;
    /** By node. */
    this.self = sumCells(profile, range ?? { from: 0, to: Infinity }, lanes);
    this.total = sumSubtrees(profile, this.self);
    this.whole = this.total[ROOT];
    this.functions = new Tally(this, profile.functions.length);
    this.#tallyFunctions();
  }

  #tallyFunctions() {
    const { nodeCount, nodeFunctions, ends } = this.profile;
    for (let node = ROOT; node < nodeCount; node = this.total[node] > 0 ? node + 1 : ends[node]) {
      this.functions.add(nodeFunctions[node], node);
    }
  }

  /** @param {number} id of a function */
  around(id) {
    const { nodeCount, nodeFunctions, nodeSites, parents, ends, data } = this.profile;
    const callers = new Tally(this, data.functions.length);
    const callees = new Tally(this, data.functions.length);
    const sites = new Tally(this, data.siteFunctions.length);
    for (let node = ROOT + 1; node < nodeCount; ) {
      const caller = nodeFunctions[parents[node]];
      if (caller === id) {
        callees.add(nodeFunctions[node], node);
      }
      if (nodeFunctions[node] === id) {
        sites.add(nodeSites[node], node);
        if (parents[node] !== ROOT) {
          callers.add(caller, node);
        }
      }
      node = this.total[node] > 0 ? node + 1 : ends[node];
    }
    return { callers, callees, sites };
  }

  /**
   * The weight of the stacks that hold any of these functions.
   * @param {Uint8Array} matches by function
   */
  matched(matches) {
    const { nodeCount, nodeFunctions, ends } = this.profile;
    let sum = 0;
    for (let node = ROOT + 1; node < nodeCount; ) {
      const isMatch = matches[nodeFunctions[node]] > 0;
      sum += isMatch ? this.total[node] : 0;
      node = isMatch || this.total[node] === 0 ? ends[node] : node + 1;
    }
    return sum;
  }
}

/**
 * @param {Profile} profile
 * @param {Range} range
 * @param {number[]} lanes
 */
function sumCells({ data, cellNodes, nodeCount }, { from, to }, lanes) {
  const { cellSlices, cellLanes, cellWeights } = data;
  const isKept = Uint8Array.from(data.lanes, (_, lane) => +(!lanes.length || lanes.includes(lane)));
  const self = new Float64Array(nodeCount);
  for (let cell = 0; cell < cellNodes.length; cell++) {
    if (cellSlices[cell] >= from && cellSlices[cell] < to && isKept[cellLanes[cell]]) {
      self[cellNodes[cell]] += cellWeights[cell];
    }
  }
  return self;
}

/**
 * @param {Profile} profile
 * @param {Float64Array} self
 */
function sumSubtrees({ parents }, self) {
  const total = self.slice();
  for (let node = total.length - 1; node > ROOT; node--) {
    total[parents[node]] += total[node];
  }
  return total;
}
