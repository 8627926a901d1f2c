// What a query finds: functions, single instances of them, and the stacks that hold either.
import { ROOT } from "./profile.js";
/** @import { Frame } from "./frames.js" */
/** @import { Profile } from "./profile.js" */
/** @import { Weights } from "./weights.js" */

/**
 * @typedef {object} Term
 * @property {(text: string) => boolean} isIn
 * @property {string} [word] in lower case, unless it is a regular expression
 */

/**
 * Plain text, as names are full of brackets and stars, with `|` between alternatives; or a regular
 * expression between slashes.
 * @param {string} query
 * @returns {Term[] | null} null if the expression is malformed
 */
export function parseQuery(query) {
  const [, pattern, flags] = /^\/(.+)\/([gimsu]*)$/.exec(query) ?? [];
  if (pattern === undefined) {
    const words = query.toLowerCase().split(/(?<!operator\|?)\|/);
    return words
      .map((word) => word.trim())
      .filter(Boolean)
      .map((word) => ({ word, isIn: (text) => text.toLowerCase().includes(word) }));
  }
  try {
    const expression = new RegExp(pattern, flags.replace("g", ""));
    return [{ isIn: (text) => expression.test(text) }];
  } catch {
    return null;
  }
}

export class Search {
  /** By function: all of it matches, whatever the instance. */
  #wholly;
  /** By node. */
  #isFound;

  /**
   * @param {Profile} profile
   * @param {Term[]} terms
   */
  constructor(profile, terms) {
    const { nodeCount, nodeSites, parents, runs, data } = profile;
    this.profile = profile;
    /** By function: it matches, or one of its instances does. */
    this.functions = new Uint8Array(profile.functions.length);
    this.instances = new Uint8Array(data.instanceNames.length);
    this.#wholly = new Uint8Array(profile.functions.length);
    terms.forEach((term) => this.#add(term));
    const sites = data.siteFunctions.map((id, site) => {
      const instance = data.siteInstances[site] - 1;
      return instance < 0 ? this.functions[id] : this.#wholly[id] | this.instances[instance];
    });
    this.#isFound = new Uint8Array(nodeCount);
    /** By node, whether it or any of its callers matches. */
    this.isBelowMatch = new Uint8Array(nodeCount);
    for (let node = ROOT + 1; node < nodeCount; node++) {
      this.#isFound[node] = sites[nodeSites[node]];
      this.isBelowMatch[node] = this.#isFound[node] | this.isBelowMatch[parents[node]];
    }
    /** By run, whether its stack holds a match. */
    this.runs = Uint8Array.from(runs.lastNodes, (node) => this.isBelowMatch[node]);
  }

  /**
   * A program's name often holds that of a function. So part of a module's name counts only if no
   * function has the text.
   * @param {Term} term
   */
  #add({ isIn, word }) {
    const { functions, hasFunction, data } = this.profile;
    const named = functions.map(({ name }, id) => id !== ROOT && isIn(name));
    let isInNames = named.some((isNamed, id) => isNamed && hasFunction[id]);
    data.instanceNames.forEach((name, instance) => {
      const id = data.instanceFunctions[instance];
      if (name !== null && hasFunction[id] && isIn(name)) {
        this.instances[instance] = this.functions[id] = 1;
        isInNames = true;
      }
    });
    /** @param {string} module */
    const isModule = (module) =>
      isInNames ? word && `${module.toLowerCase()}.`.startsWith(`${word}.`) : isIn(module);
    functions.forEach(({ module }, id) => {
      if (named[id] || (module && isModule(module))) {
        this.#wholly[id] = this.functions[id] = 1;
      }
    });
  }

  /** @param {Frame} frame */
  finds(frame) {
    return this.functions[frame.id] > 0 && this.partOf(frame) > 0;
  }

  /**
   * How much of a frame matches, from 0 to 1: it may merge instances that do not.
   * @param {Frame} frame
   */
  partOf({ nodes, leaves, total, source: { weights, isInverted } }) {
    /** @param {number} index */
    const weigh = (index) =>
      isInverted ? weights.self(leaves[index]) : weights.total(nodes[index]);
    return nodes.reduce((sum, node, index) => sum + this.#isFound[node] * weigh(index), 0) / total;
  }

  /**
   * Whether a frame matches, or any that is drawn beneath it.
   * @param {Frame} frame
   */
  leadsToMatch({ nodes, leaves, parent, source: { weights, isInverted } }) {
    if (isInverted && parent) {
      return nodes.some((node, index) => this.isBelowMatch[node] && weights.self(leaves[index]));
    }
    const { ends } = this.profile;
    return nodes.some((node) => {
      const subtree = this.#isFound.subarray(node, ends[node]);
      let found = subtree.indexOf(1);
      while (found >= 0 && !this.#hasMatch(weights, node + found)) {
        found = subtree.indexOf(1, ends[node + found] - node);
      }
      return found >= 0;
    });
  }

  /**
   * The outermost frames that match, from left to right.
   * @param {Frame[]} frames where to look
   */
  *matchesIn(frames) {
    const pending = frames.slice().reverse();
    for (let frame = pending.pop(); frame; frame = pending.pop()) {
      if (this.finds(frame)) {
        yield frame;
      } else if (this.leadsToMatch(frame)) {
        for (let index = frame.children.length - 1; index >= 0; index--) {
          pending.push(frame.children[index]);
        }
      }
    }
  }

  /**
   * @param {Weights} weights
   * @param {number} node
   */
  #hasMatch(weights, node) {
    return this.#isFound[node] > 0 && weights.total(node) > 0;
  }
}
