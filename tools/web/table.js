// The table of functions. It makes rows only as far as it has been scrolled.
import { changeClass, describeInterval } from "./changes.js";
import { byId, clamp, element, meter, onKeys } from "./dom.js";
import { formatPoints, formatShare, shareOf } from "./format.js";
import { kindBadge } from "./palette.js";
import { NONE } from "./profile.js";
/** @import { Change } from "./data.js" */
/** @import { State } from "./state.js" */

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {string} width
 * @property {(id: number) => HTMLElement} cell
 * @property {(left: number, right: number) => number} compare for ascending order
 * @property {boolean} [isText]
 */

const ROW_BATCH = 30;
const LEAST_ROW_HEIGHT = 20;
const PAGE_ROWS = 10;
const COLLATOR = new Intl.Collator("en");

/**
 * @param {string} title
 * @param {string} width
 * @param {(id: number) => number} value
 * @param {(id: number) => HTMLElement} cell
 * @returns {Column}
 */
function numberColumn(title, width, value, cell) {
  return { title, width, cell, compare: (left, right) => value(left) - value(right) };
}

/**
 * @param {State} state
 * @returns {Column[]}
 */
function nameColumns(state) {
  const { functions } = state.profile;
  /** @param {number} id */
  const moduleOf = (id) => functions[id].module ?? "";
  /** @type {Column} */
  const names = {
    title: "Function",
    width: "auto",
    isText: true,
    compare: (left, right) => COLLATOR.compare(functions[left].name, functions[right].name),
    cell: (id) => {
      const { name, fullName, qualifier } = functions[id];
      const aside = qualifier ? element("span", "soft", ` ${qualifier}`) : "";
      const cell = element("td", "name", name, aside, kindBadge(state, id));
      cell.title = fullName ?? name;
      return cell;
    },
  };
  /** @type {Column} */
  const modules = {
    title: "Module",
    width: "17%",
    isText: true,
    compare: (left, right) => COLLATOR.compare(moduleOf(left), moduleOf(right)),
    cell: (id) => element("td", "soft", moduleOf(id)),
  };
  return functions.some(({ module }) => module) ? [names, modules] : [names];
}

/**
 * @param {State} state
 * @param {"self" | "total"} key
 * @param {string} title
 */
function weightColumn(state, key, title) {
  /** @param {number} id */
  const value = (id) => state.weights.functions[key][id];
  return numberColumn(title, "126px", value, (id) => {
    const share = shareOf(value(id), state.weights.whole);
    const weight = element("span", "soft", state.profile.formatWeight(value(id)));
    return element("td", "figures", weight, meter("span", formatShare(share), share));
  });
}

/** @param {(Change | null)[]} changes */
function changeColumns(changes) {
  /** @param {number} id */
  const of = (id) => /** @type {Change} */ (changes[id]);
  /** @param {number} id */
  const difference = (id) => of(id).after - of(id).before;
  /** @param {number} id Significant changes come first, then large ones. */
  const interest = (id) => Number(of(id).isSignificant) + Math.abs(difference(id));
  /** @param {number} id */
  const changeCell = (id) => {
    const arrow = of(id).isSignificant ? (difference(id) > 0 ? "▲ " : "▼ ") : "";
    return element("td", `number ${changeClass(of(id))}`, arrow + formatPoints(difference(id)));
  };
  /** @param {number} id */
  const intervalCell = (id) => element("td", "number soft", describeInterval(of(id)));
  /** @param {number} share */
  const shareCell = (share) => element("td", "number", formatShare(share));
  return [
    numberColumn("Change", "88px", interest, changeCell),
    numberColumn("Interval", "134px", (id) => of(id).low, intervalCell),
    numberColumn("Before", "70px", (id) => of(id).before, (id) => shareCell(of(id).before)),
    numberColumn("After", "70px", (id) => of(id).after, (id) => shareCell(of(id).after)),
  ];
}

export class TableView {
  #body = /** @type {HTMLTableSectionElement} */ (byId("rows"));
  #scroller = byId("table-scroll");
  #isDescending = true;
  /** @type {number[]} functions, in the order shown */
  #ids = [];

  /** @param {State} state */
  constructor(state) {
    const { changes } = state.profile.data;
    const figures = changes
      ? changeColumns(changes)
      : [weightColumn(state, "self", "Self"), weightColumn(state, "total", "Total")];
    this.state = state;
    this.columns = [...figures, ...nameColumns(state)];
    this.sortedBy = this.columns[0];
    this.headers = this.columns.map((column) => this.#makeHeader(column));
    byId("columns").append(...this.headers);
    state.watch(["range", "lanes", "query", "isDark"], () => this.#refill());
    state.watch(["shown"], () => this.#keepSelection());
    state.watch(["range", "draggedRange", "lanes"], () => this.#followFilter());
    state.watch(["selected"], () => this.#markSelected());
    this.#listen();
  }

  /** @param {Column} column */
  #makeHeader(column) {
    const button = element("button", "", column.title);
    const header = element("th", column.isText ? "" : "number", button);
    header.style.width = column.width;
    header.addEventListener("click", () => {
      this.#isDescending = column === this.sortedBy ? !this.#isDescending : !column.isText;
      this.sortedBy = column;
      this.#refill();
    });
    return header;
  }

  #listen() {
    this.#scroller.addEventListener("scroll", () => {
      const { scrollTop, clientHeight, scrollHeight } = this.#scroller;
      if (scrollTop + 2 * clientHeight > scrollHeight) {
        this.#addRows();
      }
    });
    onKeys(byId("functions"), {
      ArrowUp: () => this.#step(-1),
      ArrowDown: () => this.#step(1),
      PageUp: () => this.#step(-PAGE_ROWS),
      PageDown: () => this.#step(PAGE_ROWS),
      Home: () => this.#step(-Infinity),
    });
  }

  #refill() {
    const { profile, weights, matches } = this.state;
    const { changes } = profile.data;
    const { total } = weights.functions;
    const sign = this.#isDescending ? -1 : 1;
    const { compare } = this.sortedBy;
    this.#ids = [...profile.functions.keys()]
      .filter((id) => (changes ? changes[id] : total[id] > 0) && (!matches || matches[id]))
      .filter((id) => profile.functions[id].kind !== "group")
      .sort((left, right) => sign * compare(left, right) || total[right] - total[left]);
    this.headers.forEach((header) => header.removeAttribute("aria-sort"));
    const sorted = this.headers[this.columns.indexOf(this.sortedBy)];
    sorted.setAttribute("aria-sort", this.#isDescending ? "descending" : "ascending");
    this.#scroller.scrollTop = 0;
    this.#body.replaceChildren();
    this.#addRows();
  }

  /** The selected function stays if this profile has it. */
  #keepSelection() {
    const { choices, weights } = this.state;
    if (choices.selected === NONE || weights.functions.total[choices.selected] === 0) {
      choices.selected = this.#ids[0] ?? NONE;
    }
  }

  /** A drag starts with next to nothing in its range, so the selection waits for its end. */
  #followFilter() {
    const { choices, weights, profile } = this.state;
    const isKept = profile.data.changes || weights.functions.total[choices.selected] > 0;
    if (!isKept && !choices.draggedRange && this.#ids.length > 0) {
      this.state.update({ selected: this.#ids[0] });
    }
  }

  #addRows() {
    const start = this.#body.rows.length;
    const count = Math.max(ROW_BATCH, Math.ceil(innerHeight / 2 / LEAST_ROW_HEIGHT));
    for (const id of this.#ids.slice(start, start + count)) {
      const row = element("tr", "", ...this.columns.map((column) => column.cell(id)));
      row.id = `function-${id}`;
      row.addEventListener("click", () => this.state.update({ selected: id }));
      this.#body.append(row);
    }
    this.#markSelected();
  }

  #markSelected() {
    const rowId = `function-${this.state.choices.selected}`;
    this.#body.querySelector("[aria-selected]")?.removeAttribute("aria-selected");
    document.getElementById(rowId)?.setAttribute("aria-selected", "true");
    byId("functions").setAttribute("aria-activedescendant", rowId);
  }

  /** @param {number} rows */
  #step(rows) {
    if (this.#ids.length === 0) {
      return;
    }
    const position = this.#ids.indexOf(this.state.choices.selected);
    const isShown = position >= 0 && position < this.#body.rows.length;
    const next = isShown ? clamp(position + rows, 0, this.#ids.length - 1) : 0;
    if (next >= this.#body.rows.length) {
      this.#addRows();
    }
    this.#body.rows[next].scrollIntoView({ block: "nearest" });
    this.state.update({ selected: this.#ids[next] });
  }
}
