// Fits names into the room that they have, keeping the part that tells them apart.
import { element } from "./dom.js";

/** What an operator's name holds is no bracket. */
const NAME_TOKEN = /operator ?(?:\(\)|<=>|->|[<>]{1,2})|->|[<(]|[>)]/g;
const SCOPE_END = /::|\.(?=[A-Za-z_(])|\//g;
const FEWEST_FOR_TWO_ENDS = 10;
/** Instances share no more than this before what they share is left out. */
const LONGEST_SHARED = 32;

/**
 * Empties the lists of arguments that lie this deep in brackets.
 * @param {string} name
 * @param {number} hiddenDepth
 */
function withoutArguments(name, hiddenDepth) {
  let text = "";
  let depth = 0;
  let copied = 0;
  for (const { 0: token, index } of name.matchAll(NAME_TOKEN)) {
    if ("<(".includes(token) && ++depth === hiddenDepth) {
      text += name.slice(copied, index + 1);
      copied = index + 1;
    } else if (">)".includes(token) && depth > 0 && depth-- === hiddenDepth) {
      // A bracket at the start holds a scope, as in Rust's <Type as Trait>::name.
      if (copied > 1 && index > copied + 1) {
        text += "…";
        copied = index;
      }
    }
  }
  return text + name.slice(copied);
}

/**
 * Nested arguments go first, then all arguments, then the outer scopes, and last the name's middle.
 * @param {string} name
 * @param {number} letters
 */
export function fitName(name, letters) {
  let text = name;
  for (let depth = 2; depth > 0 && text.length > letters; depth--) {
    text = withoutArguments(text, depth);
  }
  if (text.length <= letters) {
    return text;
  }
  const ends = [...text.matchAll(SCOPE_END)].map((found) => found.index + found[0].length);
  const isOffset = text.includes("+0x");
  const last = isOffset ? text.lastIndexOf("+0x") : (ends.at(-1) ?? 0);
  if (last > 0 && text.length - last < letters) {
    return `…${text.slice(text.length - letters + 1)}`;
  }
  const own = text.slice(last);
  if (own.length <= letters) {
    return own;
  }
  const tail = letters < FEWEST_FOR_TWO_ENDS ? 0 : Math.floor(letters / 2);
  return `${own.slice(0, Math.max(0, letters - tail - 1))}…${own.slice(own.length - tail)}`;
}

/**
 * Leaves out what long names all begin or end with.
 * @param {string[]} names two or more, all different
 */
export function distinctParts(names) {
  const [first] = names;
  const shortest = names.reduce((least, { length }) => Math.min(least, length), Infinity);
  let head = 0;
  while (head < shortest && names.every((name) => name[head] === first[head])) {
    head++;
  }
  let tail = 0;
  while (head + tail < shortest && names.every((name) => name.at(~tail) === first.at(~tail))) {
    tail++;
  }
  const start = head > LONGEST_SHARED ? head - LONGEST_SHARED / 2 : 0;
  const dropped = tail > LONGEST_SHARED ? tail - LONGEST_SHARED / 2 : 0;
  return names.map(
    (name) => (start ? "…" : "") + name.slice(start, name.length - dropped) + (dropped ? "…" : ""),
  );
}

/**
 * A name for fitNames to shorten. It must be the item of a flex row.
 * @param {string} name
 */
export function fittedName(name) {
  const made = element("span", "name fitted", name);
  made.title = name;
  return made;
}

/**
 * Each step is taken for all names at once, so that the browser lays the page out only once.
 * @param {Element[]} containers
 */
export function fitNames(containers) {
  const names = containers.flatMap((container) => [
    .../** @type {NodeListOf<HTMLElement>} */ (container.querySelectorAll(".fitted")),
  ]);
  names.forEach((name) => (name.textContent = name.title));
  const parts = names.map(({ clientWidth, scrollWidth }) => clientWidth / scrollWidth);
  names.forEach((name, index) => {
    if (parts[index] < 1) {
      name.textContent = fitName(name.title, Math.floor(parts[index] * name.title.length));
    }
  });
}
