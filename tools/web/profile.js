// One profile's data in typed arrays. Nodes are renumbered so that each subtree is a run of
// indexes, which turns every walk of the tree into a plain loop.
import { formatAmount } from "./format.js";
import { Runs } from "./runs.js";
/** @import { Data, SourceFile } from "./data.js" */

export const ROOT = 0;
export const NONE = -1;

/** @param {number[]} distances from each node to its parent */
function orderSubtrees(distances) {
  const sizes = new Int32Array(distances.length).fill(1);
  for (let node = distances.length - 1; node > ROOT; node--) {
    sizes[node - distances[node]] += sizes[node];
  }
  const places = new Int32Array(distances.length);
  const filled = new Int32Array(distances.length);
  for (let node = ROOT + 1; node < distances.length; node++) {
    const parent = node - distances[node];
    places[node] = places[parent] + 1 + filled[parent];
    filled[parent] += sizes[node];
  }
  return { sizes, places };
}

export class Profile {
  #lastAround = { id: NONE, nodes: new Int32Array() };

  /** @param {Data} data */
  constructor(data) {
    this.data = data;
    this.functions = data.functions;
    this.nodeCount = data.nodeSites.length;
    this.parents = new Int32Array(this.nodeCount);
    /** The first node after each one's subtree. */
    this.ends = new Int32Array(this.nodeCount);
    this.nodeSites = new Int32Array(this.nodeCount);
    this.nodeFunctions = new Int32Array(this.nodeCount);
    this.nodeInlined = new Uint8Array(this.nodeCount);
    /** Functions are shared by a page's profiles, so this one may lack some. */
    this.hasFunction = new Uint8Array(data.functions.length);
    this.functionInlined = new Uint8Array(data.functions.length);
    this.cellNodes = new Int32Array(data.cellNodes);
    /** By cell, what it weighs without a range: nothing if its blocks were freed. */
    this.finalWeights =
      data.lives?.lifetimes.map((slices, cell) => (slices > 0 ? 0 : data.cellWeights[cell])) ??
      data.cellWeights;
    this.whole = this.finalWeights.reduce((sum, weight) => sum + weight, 0);
    this.#arrangeNodes();
    this.runs = new Runs(this);
    /** @type {{file: SourceFile, line: number}[]} by site; sparse */
    this.sitePlaces = new Array(data.siteFunctions.length);
    /** By site, the one that stands for its line in all instances of its function. */
    this.lineSites = Int32Array.from(data.siteFunctions.keys());
    data.files.forEach((file) => this.#placeSites(file));
  }

  /** @param {SourceFile} file */
  #placeSites(file) {
    /** @type {Map<string, number>} */
    const firstSites = new Map();
    for (const [site, line] of file.sites) {
      const key = `${this.data.siteFunctions[site]}:${line}`;
      this.sitePlaces[site] = { file, line };
      this.lineSites[site] = firstSites.get(key) ?? site;
      firstSites.set(key, this.lineSites[site]);
    }
  }

  /** @param {number} id of a function */
  instancesOf(id) {
    const { instanceFunctions, instanceNames } = this.data;
    const found = [];
    for (let instance = 0; instance < instanceFunctions.length; instance++) {
      if (instanceFunctions[instance] === id) {
        found.push({ instance, name: instanceNames[instance] ?? this.functions[id].name });
      }
    }
    return found;
  }

  #arrangeNodes() {
    const { nodeParentDistances, nodeSites, nodeInlined, siteFunctions } = this.data;
    const { sizes, places } = orderSubtrees(nodeParentDistances);
    for (let node = 0; node < places.length; node++) {
      const place = places[node];
      this.parents[place] = places[node - nodeParentDistances[node]];
      this.ends[place] = place + sizes[node];
      this.nodeSites[place] = nodeSites[node];
      this.nodeFunctions[place] = siteFunctions[nodeSites[node]];
      this.nodeInlined[place] = nodeInlined[node];
      this.hasFunction[this.nodeFunctions[place]] = 1;
      this.functionInlined[this.nodeFunctions[place]] |= nodeInlined[node];
    }
    for (let cell = 0; cell < this.cellNodes.length; cell++) {
      this.cellNodes[cell] = places[this.cellNodes[cell]];
    }
  }

  /**
   * The nodes of a function, and their children, in order. Dragging asks for the same many times.
   * @param {number} id
   */
  nodesAround(id) {
    if (this.#lastAround.id !== id) {
      const { nodeCount, nodeFunctions, parents } = this;
      const nodes = [];
      for (let node = ROOT + 1; node < nodeCount; node++) {
        if (nodeFunctions[node] === id || nodeFunctions[parents[node]] === id) {
          nodes.push(node);
        }
      }
      this.#lastAround = { id, nodes: new Int32Array(nodes) };
    }
    return this.#lastAround.nodes;
  }

  /**
   * @param {number} id of a function
   * @param {boolean} isInlined by default, whether it is anywhere
   */
  kindOf(id, isInlined = this.functionInlined[id] > 0) {
    const { kind } = this.functions[id];
    return kind === "native" && isInlined ? "inlined" : kind;
  }

  /** @param {number} weight */
  formatWeight(weight) {
    return formatAmount(weight, this.data.unit);
  }
}
