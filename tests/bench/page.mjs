// Times an HTML report. Each figure is the median time that the page's main thread is busy for one
// action: script, layout and painting. A drag is one sweep, whose steps each wait for a frame.
import { statSync } from "node:fs";
import { withBrowser } from "../web/page.mjs";

const TURNS = 15;
const DRAG_STEPS = 120;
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
    await report.startDrag(0.01);
    const [startMs, startBusyMs] = [performance.now(), await busyMs()];
    await report.pointAtTime(0.99, DRAG_STEPS);
    const rate = (1000 * DRAG_STEPS) / (performance.now() - startMs);
    const stepMs = ((await busyMs()) - startBusyMs) / DRAG_STEPS;
    console.log(`drag: ${stepMs.toFixed(1)} ms a step, ${rate.toFixed(0)} steps a second`);
    await report.release();
    await time("choose a range", (turn) => report.drag(0.01, 0.5 + turn / TURNS / 2));
  }
});
