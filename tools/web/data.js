// The data that tools/export/html_*.c put into the page.
import { byId } from "./dom.js";

/**
 * @typedef {"native" | "inlined" | "kernel" | "ready" | "off-CPU" | "JIT" | "Python"
 *   | "truncated" | "other" | "group"} Kind
 *
 * @typedef {object} FunctionData
 * @property {string} name
 * @property {string | null} qualifier tells it from others of its name
 * @property {string | null} module
 * @property {Kind} kind
 *
 * @typedef {object} SourceFile
 * @property {string} path
 * @property {string | null} problem why it could not be read
 * @property {boolean} isNewer than the program
 * @property {Record<number, string>} text by line; only around the heaviest lines
 * @property {[number, number][]} sites each site in the file, and its line
 *
 * @typedef {object} Change in a function's weight a run; without a unit, in its share, from 0 to 1
 * @property {number} before
 * @property {number} after
 * @property {number} low the interval for after minus before
 * @property {number} high
 * @property {boolean} isSignificant
 * @property {string} figures the same in words
 * @property {string} verdict
 *
 * @typedef {object} Comparison
 * @property {Unit} [unit] absent if shares are compared
 * @property {number} before what the whole of a side stands for
 * @property {number} after
 * @property {boolean} isSignificant
 * @property {string[]} legend self grew, self shrank, total grew, total shrank
 *
 * @typedef {object} Unit
 * @property {boolean} isTime weights are nanoseconds, so they compare with the timeline's
 * @property {string[]} symbols of the unit and its multiples; none for a plain count
 * @property {number} step from each multiple to the next
 *
 * The highest level in each slice of time, from the profiles' start.
 * @typedef {object} Memory
 * @property {Unit} unit
 * @property {number} sliceNs a profile's slices may be a multiple of these
 * @property {number} peakNs
 * @property {number} youngNs a block that is freed sooner has died young
 * @property {number[]} live
 * @property {number[]} resident empty if it was not recorded
 *
 * By cell of a heap profile.
 * @typedef {object} Blocks
 * @property {number[]} counts
 * @property {number[]} sizes the geometric mean
 * @property {number[]} youngPercents
 * @property {number[]} dispersions the variance of the weight, over the weight
 *
 * By cell of the live heap, whose slice is that of the allocation.
 * @typedef {object} Lives
 * @property {number[]} areEarlier 1 if it was allocated before the first slice
 * @property {number[]} delays slices until it came to be, as the rest of a mapping does
 * @property {number[]} lifetimes slices until it was freed; 0 if it never was
 *
 * What all profiles of a page have in common. An instance is one of the full names of a function,
 * as a template has several. A site is a line of an instance.
 * @typedef {object} SharedData
 * @property {FunctionData[]} functions
 * @property {number[]} instanceFunctions
 * @property {(string | null)[]} instanceNames null if it is the function's name
 * @property {number[]} siteFunctions
 * @property {number[]} siteInstances counted from 1; 0 for none, and in a comparison
 * @property {{name: string, detail: string}[]} lanes threads, or before and after
 * @property {SourceFile[]} files
 * @property {(Change | null)[]} [changes] in self weight, by function; only in a comparison
 * @property {(Change | null)[]} [totalChanges]
 * @property {Comparison} [comparison]
 * @property {Memory} [memory]
 *
 * Nodes form the tree of stacks: node 0 is the root, and parents come before their children. A
 * cell is the weight of one node, in one lane and slice of time.
 * @typedef {object} ProfileData
 * @property {string | null} event its name on the switch; null in a comparison
 * @property {boolean} isPeak
 * @property {boolean} isBlocked all of its time is, though no frame says so
 * @property {string} title
 * @property {string} subtitle
 * @property {string | null} whyEmpty
 * @property {Unit} unit
 * @property {{title: string, text: string}[]} facts
 * @property {{text: string, isWarning: boolean}[]} notes
 * @property {number[]} nodeParentDistances a node's index minus its parent's
 * @property {number[]} nodeSites
 * @property {number[]} nodeInlined
 * @property {number} startNs the same in all profiles that have a timeline
 * @property {number} sliceNs 0 without a timeline
 * @property {number} sliceCount
 * @property {number[]} cellSlices
 * @property {number[]} cellLanes
 * @property {number[]} cellNodes
 * @property {number[]} cellWeights
 * @property {Blocks} [blocks]
 * @property {Lives} [lives]
 *
 * @typedef {SharedData & {profiles: ProfileData[], firstShown: number}} PageData
 * @typedef {SharedData & ProfileData} Data all that one profile needs
 */

/** @returns {Promise<PageData>} */
export function readData() {
  const text = atob(byId("data").textContent ?? "");
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) {
    bytes[index] = text.charCodeAt(index);
  }
  byId("data").remove();
  const inflated = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(inflated).json();
}
