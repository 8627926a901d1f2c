// Most nodes of a large tree have one child and no weight of their own, so they always weigh what
// that child does. A run is a chain of such nodes and the one that ends it. There are at most two
// runs for each distinct stack, however deep the stacks are, and sums are kept by run.
/** @import { Profile } from "./profile.js" */

export class Runs {
  /** @param {Profile} profile */
  constructor(profile) {
    const { nodeCount, parents, ends, cellNodes } = profile;
    const hasWeight = new Uint8Array(nodeCount);
    cellNodes.forEach((node) => (hasWeight[node] = 1));
    this.ofNode = new Int32Array(nodeCount);
    const lastNodes = [];
    for (let node = 0; node < nodeCount; node++) {
      this.ofNode[node] = lastNodes.length;
      const hasOneChild = ends[node] > node + 1 && ends[node + 1] === ends[node];
      if (hasWeight[node] || !hasOneChild) {
        lastNodes.push(node);
      }
    }
    this.count = lastNodes.length;
    this.lastNodes = new Int32Array(lastNodes);
    this.parents = this.lastNodes.map((_, run, last) =>
      run > 0 ? this.ofNode[parents[last[run - 1] + 1]] : 0,
    );
    this.ofCell = cellNodes.map((node) => this.ofNode[node]);
    /** Each run's functions, less those that are on the stack already: a total counts them once. */
    this.functions = new Int32Array(nodeCount);
    /** Where each run's part of that list ends. */
    this.functionEnds = new Int32Array(this.count);
    this.#listFunctions(profile);
  }

  /**
   * For each run, whether its stack holds any of these functions.
   * @param {Uint8Array} matches by function
   */
  holding(matches) {
    const { count, parents, functions, functionEnds } = this;
    const holds = new Uint8Array(count);
    for (let run = 0, start = 0; run < count; start = functionEnds[run++]) {
      holds[run] = holds[parents[run]];
      for (let index = start; index < functionEnds[run] && !holds[run]; index++) {
        holds[run] = matches[functions[index]];
      }
    }
    return holds;
  }

  /** @param {Profile} profile */
  #listFunctions({ nodeCount, nodeFunctions, ends, functions }) {
    const listedUntil = new Int32Array(functions.length);
    let count = 0;
    for (let node = 0; node < nodeCount; node++) {
      const id = nodeFunctions[node];
      if (node >= listedUntil[id]) {
        listedUntil[id] = ends[node];
        this.functions[count++] = id;
      }
      this.functionEnds[this.ofNode[node]] = count;
    }
  }
}
