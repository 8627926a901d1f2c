// Times an HTML report. Each figure is the median time that the page's main thread is busy for one
// action: script, layout and painting.
import { statSync } from "node:fs";
import { withBrowser } from "../web/page.mjs";

const TURNS = 15;
/** @type {string} */
const path = process.argv[2];

await withBrowser(async (open) => {
  const report = await open(path);
  const { page } = report;
  const session = await page.context().newCDPSession(page);
  await session.send("Performance.enable", { timeDomain: "threadTicks" });

  /** @returns {Promise<number>} */
  async function busyMs() {
    const { metrics } = await session.send("Performance.getMetrics");
    return 1000 * metrics.find(({ name }) => name === "TaskDuration").value;
  }

  /**
   * @param {string} title
   * @param {(turn: number) => Promise<unknown>} action
   */
  async function time(title, action) {
    const times = [];
    for (let turn = 0; turn < TURNS; turn++) {
      const start = await busyMs();
      await action(turn);
      await report.settle();
      times.push((await busyMs()) - start);
    }
    times.sort((left, right) => left - right);
    console.log(`${title}: ${times[TURNS >> 1].toFixed(0)} ms, worst ${times.at(-1).toFixed(0)}`);
  }

  console.log(`size: ${(statSync(path).size / 1e6).toFixed(1)} MB`);
  await page.reload();
  await page.waitForSelector("#report");
  await report.settle();
  console.log(`open: ${(await busyMs()).toFixed(0)} ms`);
  await time("hover", (turn) => report.point(turn / TURNS, 4));
  await time("zoom", (turn) => report.clickFrame(0.3, turn % 2 ? 0 : 3));
  await report.press("Escape");
  await time("search", (turn) => report.search(`${turn}`));
  await report.search("");
  await page.focus("#flame");
  await time("invert", () => report.press("i"));
  await report.press("i");
  if (await page.isVisible("#tracks")) {
    const { x, y, width } = await page.locator("#tracks").boundingBox();
    await page.mouse.move(x + 1, y + 5);
    await page.mouse.down();
    await time("drag", (turn) => page.mouse.move(x + (width * (turn + 1)) / TURNS, y + 5));
  }
});
