// What the scenarios share: opening a page strictly, and reading it as a person would.
import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";
import { launch } from "./browser.mjs";

const ROW_HEIGHT = 19;
const PATIENCE_MS = 100_000;

class Report {
  constructor(page) {
    this.page = page;
  }

  /** Waits until the page has drawn what it was asked for. */
  settle() {
    return this.page.evaluate(
      () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))),
    );
  }

  async click(selector, options) {
    await this.page.click(selector, options);
    await this.settle();
  }

  async press(...keys) {
    for (const key of keys) {
      await this.page.keyboard.press(key);
      await this.settle();
    }
  }

  async search(query) {
    await this.page.fill("#search", query);
    await this.settle();
    return this.text("#matched");
  }

  text(selector) {
    return this.page.textContent(selector);
  }

  /** For each match, the texts of its leaves. */
  cells(selector) {
    return this.page.$$eval(selector, (rows) =>
      rows.map((row) => {
        const walker = document.createTreeWalker(row, NodeFilter.SHOW_TEXT);
        const texts = [];
        while (walker.nextNode()) {
          texts.push(walker.currentNode.data);
        }
        return texts.filter(Boolean);
      }),
    );
  }

  /** Moves the pointer to a row of the flame graph; `across` is from 0 to 1. */
  async point(across, row) {
    const { x, y, width } = await this.page.locator("#flame-canvas").boundingBox();
    await this.page.mouse.move(x + across * width, y + (row + 0.5) * ROW_HEIGHT);
  }

  /** The lines of the tooltip there, or null. */
  async frame(across, row) {
    // Firefox reports no move to where the pointer already is.
    await this.point(across, row + 0.1);
    await this.point(across, row);
    return (await this.page.isVisible("#tooltip")) ? (await this.cells("#tooltip"))[0] : null;
  }

  async clickFrame(across, row) {
    await this.point(across, row);
    await this.page.mouse.down();
    await this.page.mouse.up();
    await this.settle();
  }

  /** Red, green and blue near the top of a frame, clear of its label. */
  color(across, row) {
    return this.#pixel("#flame-canvas", across, row * ROW_HEIGHT + 2);
  }

  /** The same, in the middle of the timeline's first track. */
  trackColor(across) {
    return this.#pixel("#tracks-canvas", across, 11);
  }

  #pixel(selector, across, down) {
    return this.page.$eval(
      selector,
      (canvas, [x, y]) => {
        const copy = new OffscreenCanvas(1, 1).getContext("2d");
        copy.drawImage(canvas, -Math.round(x * canvas.width), -y);
        return [...copy.getImageData(0, 0, 1, 1).data.slice(0, 3)];
      },
      [across, down],
    );
  }

  /** Moves the pointer along the timeline; `across` is from 0 to 1. */
  async pointAtTime(across, steps = 1, surface = "#tracks") {
    const { x, y, width } = await this.page.locator(surface).boundingBox();
    await this.page.mouse.move(x + across * width, y + 5, { steps });
    await this.settle();
  }

  async release() {
    await this.page.mouse.up();
    await this.settle();
  }

  async startDrag(from, surface) {
    await this.pointAtTime(from, 1, surface);
    await this.page.mouse.down();
  }

  async drag(from, to, surface) {
    await this.startDrag(from, surface);
    await this.pointAtTime(to, 3, surface);
    await this.release();
  }
}

/** Runs `scenario` with a function that opens files. Any message, dialog or request fails it. */
export async function withBrowser(scenario) {
  const browser = await launch();
  const complaints = [];
  async function open(path, options = {}) {
    const url = pathToFileURL(path).href;
    const page = await browser.newPage({ viewport: { width: 1200, height: 900 }, ...options });
    page.setDefaultTimeout(PATIENCE_MS);
    page.on("console", (message) => complaints.push(message.text()));
    page.on("pageerror", (error) => complaints.push(error.stack));
    page.on("dialog", (dialog) => complaints.push(dialog.message()) && dialog.dismiss());
    page.on("request", (request) => request.url() === url || complaints.push(request.url()));
    await page.goto(url);
    await page.waitForFunction(() => !document.body?.innerText.startsWith("Loading"));
    const report = new Report(page);
    await report.settle();
    return report;
  }
  try {
    await scenario(open);
  } finally {
    await browser.close();
    assert.deepEqual(complaints, []);
  }
}
