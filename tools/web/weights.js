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
    this.self[key] += this.weights.self(node);
    if (node >= this.countedUntil[key]) {
      this.total[key] += this.weights.total(node);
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
  /** By run. */
  #self;
  #total;

  /**
   * @param {Profile} profile
   * @param {Range | null} range
   * @param {number[]} lanes empty for all
   */
  constructor(profile, range, lanes) {
    this.profile = profile;
    const { cellWeights } = profile.data;
    this.keepsCell = cellFilter(profile, range, lanes);
    this.#self = sumCells(this, (cell) => cellWeights[cell]);
    this.#total = sumSubtrees(profile.runs.parents, this.#self);
    this.whole = this.#total[ROOT];
    this.functions = sumFunctions(profile, this.#self, this.#total);
  }

  /** @param {number} node */
  self(node) {
    const { ofNode, lastNodes } = this.profile.runs;
    return lastNodes[ofNode[node]] === node ? this.#self[ofNode[node]] : 0;
  }

  /** @param {number} node */
  total(node) {
    return this.#total[this.profile.runs.ofNode[node]];
  }

  /** @param {number} id of a function */
  around(id) {
    const { nodeFunctions, nodeSites, parents, lineSites, data } = this.profile;
    const callers = new Tally(this, data.functions.length);
    const callees = new Tally(this, data.functions.length);
    const sites = new Tally(this, data.siteFunctions.length);
    const instances = new Tally(this, data.instanceNames.length + 1);
    for (const node of this.profile.nodesAround(id)) {
      const caller = nodeFunctions[parents[node]];
      if (caller === id) {
        callees.add(nodeFunctions[node], node);
      }
      if (nodeFunctions[node] === id) {
        sites.add(lineSites[nodeSites[node]], node);
        instances.add(data.siteInstances[nodeSites[node]], node);
        if (parents[node] !== ROOT) {
          callers.add(caller, node);
        }
      }
    }
    return { callers, callees, sites, instances };
  }

  /** @param {Uint8Array} isCounted by run */
  sumSelf(isCounted) {
    return this.#self.reduce((sum, weight, run) => sum + weight * isCounted[run], 0);
  }
}

/**
 * Tells the cells that a filter keeps. Of the live heap, those are the blocks that were allocated
 * in the range and are live at its end.
 * @param {Profile} profile
 * @param {Range | null} range
 * @param {number[]} lanes
 * @returns {(cell: number) => boolean}
 */
export function cellFilter({ data }, range, lanes) {
  const { cellSlices, cellLanes, lives } = data;
  const { from, to } = range ?? { from: 0, to: Infinity };
  const isKept = Uint8Array.from(data.lanes, (_, lane) => +(!lanes.length || lanes.includes(lane)));
  if (!lives) {
    return (cell) => cellSlices[cell] >= from && cellSlices[cell] < to && !!isKept[cellLanes[cell]];
  }
  return (cell) => {
    const slice = cellSlices[cell];
    const isNew = !range || (slice >= from && !lives.areEarlier[cell]);
    const isFreed = lives.lifetimes[cell] > 0 && slice + lives.lifetimes[cell] < to;
    return isNew && slice + lives.delays[cell] < to && !isFreed && !!isKept[cellLanes[cell]];
  };
}

/**
 * By run, the sum of something over the cells that are kept.
 * @param {Weights} weights
 * @param {(cell: number) => number} valueOf
 */
export function sumCells({ profile: { runs }, keepsCell }, valueOf) {
  const self = new Float64Array(runs.count);
  for (let cell = 0; cell < runs.ofCell.length; cell++) {
    if (keepsCell(cell)) {
      self[runs.ofCell[cell]] += valueOf(cell);
    }
  }
  return self;
}

/**
 * @param {Int32Array} parents
 * @param {Float64Array} self
 */
function sumSubtrees(parents, self) {
  const total = self.slice();
  for (let run = total.length - 1; run > ROOT; run--) {
    total[parents[run]] += total[run];
  }
  return total;
}

/**
 * @param {Profile} profile
 * @param {Float64Array} runSelf
 * @param {Float64Array} runTotal
 */
function sumFunctions(profile, runSelf, runTotal) {
  const { count, lastNodes, functions, functionEnds } = profile.runs;
  const self = new Float64Array(profile.functions.length);
  const total = new Float64Array(profile.functions.length);
  for (let run = 0, start = 0; run < count; start = functionEnds[run++]) {
    const weight = runTotal[run];
    if (weight > 0) {
      self[profile.nodeFunctions[lastNodes[run]]] += runSelf[run];
      for (let index = start, end = functionEnds[run]; index < end; index++) {
        total[functions[index]] += weight;
      }
    }
  }
  return { self, total };
}
