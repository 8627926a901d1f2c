// The table of functions. It makes rows only as far as it has been scrolled.
import { changeClass, describeInterval, formatLevel, formatStep } from "./changes.js";
import { byId, clamp, element, meter, onKeys } from "./dom.js";
import { formatShare, shareOf } from "./format.js";
import { fitNames, fittedName } from "./names.js";
import { kindBadge } from "./palette.js";
/** @import { Change } from "./data.js" */
/** @import { State } from "./state.js" */

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {string} width
 * @property {(id: number) => HTMLElement} cell
 * @property {(left: number, right: number) => number} compare for ascending order
 * @property {boolean} [isText]
 * @property {number} [yields] when names lack room, the columns with 1 go first, then 2, and so on
 */

const ROW_BATCH = 30;
const LEAST_ROW_HEIGHT = 20;
const PAGE_ROWS = 10;
/** Names get this many pixels, or this part of a narrow table, before other columns get any. */
const NAME_WIDTH = 340;
const NAME_PART = 0.58;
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
      const { name, qualifier } = functions[id];
      const aside = qualifier ? element("span", "soft qualifier", qualifier) : "";
      const line = element("div", "name-line", fittedName(name), aside, kindBadge(state, id));
      line.dataset.module = moduleOf(id);
      return element("td", "", line);
    },
  };
  /** @type {Column} */
  const modules = {
    title: "Module",
    width: "130px",
    yields: 1,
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
  return numberColumn(title, "var(--figures-width)", value, (id) => {
    const share = shareOf(value(id), state.weights.whole);
    const weight = element("span", "soft", state.profile.formatWeight(value(id)));
    return element("td", "figures", weight, meter("span", formatShare(share), share));
  });
}

/**
 * @param {State} state
 * @param {(Change | null)[]} changes
 */
function changeColumns(state, changes) {
  /** @param {number} id */
  const of = (id) => /** @type {Change} */ (changes[id]);
  /** @param {number} id */
  const difference = (id) => of(id).after - of(id).before;
  /** @param {number} id */
  const changeCell = (id) => {
    const arrow = of(id).isSignificant ? (difference(id) > 0 ? "▲ " : "▼ ") : "";
    const text = arrow + formatStep(state, difference(id));
    return element("td", `number ${changeClass(of(id))}`, text);
  };
  /** @param {number} id */
  const intervalCell = (id) => element("td", "number soft", describeInterval(state, of(id)));
  /** @param {number} level */
  const levelCell = (level) => element("td", "number", formatLevel(state, level));
  return [
    numberColumn("Change", "100px", difference, changeCell),
    numberColumn("Interval", "160px", (id) => of(id).low, intervalCell),
    numberColumn("Before", "70px", (id) => of(id).before, (id) => levelCell(of(id).before)),
    numberColumn("After", "70px", (id) => of(id).after, (id) => levelCell(of(id).after)),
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
      ? changeColumns(state, changes)
      : [weightColumn(state, "self", "Self"), weightColumn(state, "total", "Total")];
    this.state = state;
    if (changes) {
      figures.slice(1).forEach((column) => (column.yields = column.title === "Interval" ? 2 : 3));
    }
    this.columns = [...figures, ...nameColumns(state)];
    this.sortedBy = this.columns[0];
    this.headers = this.columns.map((column) => this.#makeHeader(column));
    byId("columns").append(...this.headers);
    this.namesHeader = this.headers[figures.length];
    byId("report").classList.toggle("comparison", Boolean(changes));
    new ResizeObserver(() => this.#fitColumns()).observe(this.#scroller);
    state.watch(["range", "lanes", "query"], () => this.#refill());
    state.watch(["range", "draggedRange", "lanes", "query"], () => this.#follow());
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

  #fitColumns() {
    const wanted = Math.min(NAME_WIDTH, NAME_PART * this.#scroller.clientWidth);
    const table = byId("functions");
    const mostYielded = Math.max(...this.columns.map(({ yields = 0 }) => yields));
    for (let yielded = 0; yielded <= mostYielded; yielded++) {
      table.classList.toggle("narrow", yielded > 0);
      this.columns.forEach(({ yields = Infinity }, index) => {
        this.headers[index].hidden = yields <= yielded;
      });
      this.#hideCells([...this.#body.rows]);
      if (this.namesHeader.offsetWidth >= wanted) {
        break;
      }
    }
    fitNames([table]);
  }

  /** @param {Element[]} rows */
  #hideCells(rows) {
    for (const row of rows) {
      this.headers.forEach(({ hidden }, index) =>
        row.children[index].toggleAttribute("hidden", Boolean(hidden)),
      );
    }
  }

  #refill() {
    const { profile, weights, search } = this.state;
    const { changes } = profile.data;
    const { total } = weights.functions;
    const sign = this.#isDescending ? -1 : 1;
    const { compare } = this.sortedBy;
    this.#ids = [...profile.functions.keys()]
      .filter((id) => (changes ? changes[id] : total[id] > 0) && (!search || search.functions[id]))
      .filter((id) => profile.functions[id].kind !== "group")
      .sort((left, right) => sign * compare(left, right) || total[right] - total[left]);
    this.headers.forEach((header) => header.removeAttribute("aria-sort"));
    const sorted = this.headers[this.columns.indexOf(this.sortedBy)];
    sorted.setAttribute("aria-sort", this.#isDescending ? "descending" : "ascending");
    this.#scroller.scrollTop = 0;
    this.#body.replaceChildren();
    this.#addRows();
  }

  /**
   * A function that the user picked stays selected while the search and the filter keep it;
   * otherwise the first row is. A drag starts with next to nothing in its range, so a pick waits
   * for its end.
   */
  #follow() {
    const { choices, profile, search, weights, otherWeights } = this.state;
    /** @param {number} id */
    const isKept = (id) =>
      (weights.functions.total[id] || otherWeights?.functions.total[id]) &&
      (!search || search.functions[id]);
    if (!choices.isPicked || !(choices.draggedRange || isKept(choices.selected))) {
      // In a comparison, a match may have no row.
      const first = this.#ids[0] ?? profile.functions.findIndex((_, id) => search && isKept(id));
      this.state.suggest(first);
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
    const added = [...this.#body.rows].slice(start);
    this.#hideCells(added);
    fitNames(added);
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
