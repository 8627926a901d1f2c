// `node heap.mjs NAME FILE...`. test_export_heap.py makes the files, and says what is in them.
import assert from "node:assert/strict";
import { withBrowser } from "./page.mjs";

const { deepEqual, equal, match, ok } = assert;
const show = (report, event) => report.click(`#profiles button:text-is("${event}")`);

/** The self weight of each function that has any. */
async function selfWeights(report) {
  const rows = (await report.cells("#rows tr")).map((row) => [row.at(-2), row[0]]);
  return Object.fromEntries(rows.filter(([, weight]) => parseFloat(weight) > 0));
}

/** For each of these places along the chart, the share of its height that the live heap fills. */
function heapHeights(report, places) {
  const measure = (canvas, acrosses) =>
    acrosses.map((across) => {
      const copy = new OffscreenCanvas(1, canvas.height).getContext("2d");
      copy.drawImage(canvas, -Math.round(across * canvas.width), 0);
      const { data } = copy.getImageData(0, 0, 1, canvas.height);
      const isOrange = (_, at) => at % 4 === 0 && data[at] > data[at + 2] + 50;
      return data.filter(isOrange).length / canvas.height;
    });
  return report.page.$eval("#memory-canvas", measure, places);
}

const scenarios = {
  async story(open, path) {
    const report = await open(path);
    deepEqual((await report.cells("#profiles")).flat(), ["alloc", "live", "peak"]);
    deepEqual(await report.cells("#memory-legend li"), [
      ["Live heap", "up to 12.0 MiB"],
      ["Resident", "up to 16.0 MiB"],
    ]);
    const heights = await heapHeights(report, [0.05, 0.2, 0.5, 0.9]);
    [0, 2, 12, 4].forEach((mebibytes, index) =>
      ok(Math.abs(heights[index] - (0.93 * mebibytes) / 16) < 0.04, String(heights)),
    );
    await report.click('#rows tr:has-text("m+0x50")');
    equal(
      await report.text("#details .blocks"),
      "4 blocks, usually of 2.00 KiB · 50.0% freed within 1 ms · counted, not estimated",
    );
    await show(report, "peak");
    deepEqual(await selfWeights(report), {
      "m+0x20": "2.00 MiB",
      "m+0x30": "8.00 MiB",
      "m+0x40": "2.00 MiB",
    });
    await show(report, "live");
    deepEqual(await selfWeights(report), { "m+0x20": "2.00 MiB", "m+0x40": "2.00 MiB" });
    match((await report.frame(0.1, 1))[2], /^2,049 blocks, usually of 1\.00 KiB.* sure to ±98%$/);
    await report.click("#inverted");
    await report.drag(0.25, 0.55, "#memory-chart");
    deepEqual(await selfWeights(report), { "m+0x30": "8.00 MiB", "m+0x40": "2.00 MiB" });
    match((await report.frame(0.9, 2))[2], /^2,048 blocks, usually of 1\.00 KiB.* sure to ±196%$/);
    match(await report.text("#filter"), /^Allocated 0\.2\d+ s to (.* s), live at \1: 10\.0 MiB$/);
    await report.search("0x30");
    deepEqual((await report.cells("#memory-legend li"))[1], ["Matches", "up to 8.00 MiB"]);
  },

  async freed(open, path) {
    const report = await open(path);
    const complaints = async () =>
      (await report.text("#warnings")).split("Nothing is live").length - 1;
    const shares = async () => (await report.cells("#lanes button")).map((cells) => cells.at(-1));
    equal(await complaints(), 1);
    await report.drag(0.02, 0.3, "#memory-chart");
    await report.settle();
    equal(await complaints(), 0);
    equal(await report.text("#details h2"), "m+0x1");
    deepEqual(await shares(), ["100.0%", "0.0%"]);
    await report.drag(0.4, 0.8, "#memory-chart");
    await report.settle();
    equal(await report.text("#details h2"), "m+0x2");
    deepEqual(await shares(), ["0.0%", "100.0%"]);
  },

  /** Prints what the page shows for some ranges. */
  async ranges(open, ...paths) {
    const shown = [];
    for (const path of paths) {
      const report = await open(path);
      for (const [from, to] of [[0.001, 0.3], [0.41, 0.77]]) {
        await report.drag(from, to);
        const [, ...ends] = /([\d.]+) s to ([\d.]+) s/.exec(await report.text("#filter"));
        shown.push({ path, time: ends.join(".."), weights: await selfWeights(report) });
      }
    }
    process.stdout.write(JSON.stringify(shown));
  },
};

const [scenario, ...operands] = process.argv.slice(2);
await withBrowser((open) => scenarios[scenario](open, ...operands));
