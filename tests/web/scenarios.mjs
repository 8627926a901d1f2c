// `node scenarios.mjs NAME FILE...`. test_html.py makes the files, and says what is in them.
import assert from "node:assert/strict";
import { withBrowser } from "./page.mjs";

const { deepEqual, equal, match, ok } = assert;
const names = async (report) => (await report.cells("#rows .name")).map(([name]) => name);

async function zoomAndInvert(report) {
  deepEqual(await report.frame(0.3, 3), ["parse", "Total 60.0% (60) · self 10.0% (10)"]);
  equal((await report.frame(0.7, 3))[0], "walk");
  equal(await report.frame(0.55, 4), null, "self weight stays blank");
  await report.clickFrame(0.7, 3);
  equal((await report.frame(0.1, 3))[0], "walk");
  deepEqual(await report.frame(0.1, 5), ["copy", "Total 20.0% (20) · self 20.0% (20)"]);
  await report.click("#reset-zoom");
  equal((await report.frame(0.1, 3))[0], "parse");
  await report.click("#inverted");
  deepEqual(await report.frame(0.6, 1), ["copy", "This path 70.0% (70)"]);
  deepEqual(await report.frame(0.6, 2), ["walk", "This path 20.0% (20)"]);
  await report.click("#top-down");
}

async function search(report) {
  const before = await report.color(0.3, 4);
  equal(await report.search("COP"), "70.0% in 1 function");
  assert.notDeepEqual(await report.color(0.3, 4), before);
  equal(await report.search("/^(walk|copy)$/"), "80.0% in 2 functions");
  deepEqual(await names(report), ["copy", "walk"]);
  equal(await report.search("r[]"), "10.0% in 1 function");
  equal(await report.search("/(/"), "Not a valid regular expression");
  equal(await report.search("tie?"), "No match");
  equal(await report.search(""), "");
}

async function tableAndNeighbors(report) {
  deepEqual((await report.cells("#rows tr")).slice(0, 3), [
    ["70", "70.0%", "70", "70.0%", "copy"],
    ["10", "10.0%", "60", "60.0%", "parse"],
    ["10", "10.0%", "30", "30.0%", "walk"],
  ]);
  await report.click("#rows tr");
  deepEqual(await report.cells("#callers li"), [["71.4%", "parse"], ["28.6%", "walk"]]);
  await report.click("#callers button:has-text('walk')");
  deepEqual(await report.cells("#callees li"), [["100.0%", "walk"], ["66.7%", "copy"]]);
  await report.click("th:has-text('Function')");
  deepEqual(await names(report), ["app", "copy", "main", "operator[]", "parse", "walk"]);
  await report.click("th:has-text('Function')");
  equal((await names(report))[0], "walk");
  await report.click("th:has-text('Total')");
  deepEqual((await names(report)).slice(2, 5), ["copy", "parse", "walk"]);
}

async function keyboardAlone(report) {
  await report.press("/", "i", "t", "Escape");
  equal(await report.page.getAttribute("#inverted", "aria-pressed"), "false", "typing is no key");
  await report.press("ArrowDown", "ArrowDown", "ArrowDown", "ArrowRight");
  match(await report.text("#announcement"), /^walk\. Total 30\.0%/);
  await report.press("Enter");
  equal((await report.frame(0.1, 3))[0], "walk");
  await report.press("Escape", "i");
  equal((await report.frame(0.1, 1))[0], "copy");
  await report.press("Tab", "Home", "ArrowDown");
  equal(await report.text("#details h2"), "parse");
  const dark = await report.color(0.3, 1);
  await report.press("t");
  ok((await report.color(0.3, 1))[1] > dark[1] + 50, "it began dark, as the system asked");
  await report.press("?");
  ok(await report.page.isVisible("#keys"));
  await report.press("Escape");
  ok(await report.page.isHidden("#keys"));
}

async function timeline(report) {
  deepEqual(await report.cells("#lanes button"), [
    ["sleeper", "101", "50.0%"],
    ["main", "100", "50.0%"],
  ]);
  await report.drag(0.4, 0.1);
  deepEqual((await names(report)).sort(), ["[off-cpu]", "m+0x10", "m+0x20", "m+0x40"]);
  match(await report.text("#filter"), /^0\.(099|10\d) s to 0\.(399|40\d) s: (598|60\d) ms/);
  match((await report.frame(0.9, 1))[1], /^Total 50\.0% \((299|30\d) ms\)/);
  await report.click("#lanes button:has-text('main')");
  deepEqual(await names(report), ["m+0x20", "m+0x10"]);
  await report.page.focus("#tracks");
  await report.press("Escape", "ArrowLeft");
  deepEqual(await names(report), ["m+0x30", "m+0x10"]);
  await report.click("#filter");
  equal((await report.frame(0.5, 0))[1], "Total 100.0% (2.00 s) · self 0.0%");
  match(await report.text("#warnings"), /the clock was slow/);
  await report.click("#show-facts");
  match(await report.text("#fact-list"), /wall, with the/);
}

/** Makes each redraw seem to take `ms`, and holds the page's timers until `rest()` is called. */
function fakeTime(ms) {
  let now = 0;
  let pending = null;
  performance.now = () => (now += ms);
  window.setTimeout = (callback) => (pending = callback) && 1;
  window.clearTimeout = () => (pending = null);
  window.rest = () => pending?.();
}

/** In tenths of the recording: where the marker ends, and where the other views' range does. */
async function rangeEnds(report) {
  const edges = ({ style }) => [style.left, style.width];
  const marker = await report.page.$eval("#tracks .range", edges);
  const [, seconds] = / to ([\d.]+) s/.exec(await report.text("#filter"));
  const percent = parseFloat(marker[0]) + parseFloat(marker[1]);
  return [Math.round(percent / 10), Math.round(seconds * 10)];
}

async function dragTaking(report, ms, whileMoving) {
  await report.page.evaluate(fakeTime, ms);
  await report.drag(0.1, 0.2);
  await report.startDrag(0.1);
  await report.pointAtTime(0.6, 3);
  deepEqual(await rangeEnds(report), whileMoving);
  await report.page.evaluate("rest()");
  await report.settle();
  deepEqual(await rangeEnds(report), [6, 6]);
  await report.pointAtTime(0.9, 3);
  await report.release();
  deepEqual(await rangeEnds(report), [9, 9]);
  await report.click("#filter");
  await report.page.evaluate("rest()");
  await report.settle();
  ok(await report.page.isHidden("#tracks .range"));
}

const shownProfile = (report) => report.text("#profiles [aria-pressed=true]");

async function switchKeepsChoices(report) {
  deepEqual((await report.cells("#profiles button")).flat(), ["cpu", "page-faults"]);
  equal(await shownProfile(report), "cpu");
  await report.drag(0.6, 0.9);
  await report.click("#lanes button:has-text('main')");
  equal(await report.search("0x30"), "100.0% in 1 function");
  const filter = await report.text("#filter");
  const [range] = filter.split(":");
  match(filter, /^0\.\d+ s to 0\.\d+ s, 1 thread: (29\d|30\d) ms/);

  await report.click("#profiles button:has-text('page-faults')");
  equal(await shownProfile(report), "page-faults");
  match(await report.text("#subtitle"), /^3,000 page-faults/);
  match(await report.text("#scale"), /^full bar: [\d,]+\/s$/);
  const [keptRange, kept] = (await report.text("#filter")).split(":");
  equal(keptRange, range);
  match(kept, /^ (58|60|62)0, /);
  equal(await report.text("#lanes [aria-pressed=true] span"), "main");
  equal(await report.text("#matched"), "No match");
  await report.search("");
  deepEqual(await names(report), ["m+0x50", "m+0x10"]);
  deepEqual(await report.cells("#lanes button"), [
    ["main", "100", "100.0%"],
    ["loader", "101", "0.0%"],
  ]);

  await report.page.focus("#flame");
  await report.press("p");
  equal(await shownProfile(report), "cpu");
  equal(await report.text("#filter"), filter);
  equal(await report.text("#details h2"), "m+0x30");
}

const scenarios = {
  async profiles(open, path, chosen, filtered) {
    await switchKeepsChoices(await open(path));
    const report = await open(chosen);
    equal(await shownProfile(report), "page-faults");
    equal((await report.frame(0.5, 0))[1], "Total 100.0% (3,000) · self 0.0%");
    const partlyEmpty = await open(filtered);
    match(await partlyEmpty.text("#warnings"), /filters/i);
    deepEqual(await names(partlyEmpty), []);
    await partlyEmpty.press("p");
    deepEqual(await names(partlyEmpty), ["m+0x60"]);
  },

  async widths(open, path) {
    const report = await open(path);
    const range = async () => (await report.text("#filter")).split(":")[0];
    await report.page.focus("#tracks");
    await report.press("ArrowLeft");
    equal(await range(), "1.891 s to 1.991 s");
    await report.press("p");
    equal(await range(), "1.890 s to 1.992 s");
    await report.press("p");
    equal(await range(), "1.891 s to 1.991 s");
  },

  async dragging(open, path) {
    await dragTaking(await open(path), 0, [6, 6]);
    await dragTaking(await open(path), 50, [6, 2]);
  },

  async folded(open, path) {
    const report = await open(path);
    ok(await report.page.isHidden("#timeline"));
    ok(await report.page.isHidden("#profiles"));
    await zoomAndInvert(report);
    await search(report);
    await tableAndNeighbors(report);
    const dark = await open(path, { colorScheme: "dark" });
    if (process.env.FIREFOX) {
      // The driver cannot set Firefox's colour scheme.
      await dark.press("t");
    }
    await keyboardAlone(dark);
  },

  async recording(open, phases, kinds, empty) {
    await timeline(await open(phases));
    const report = await open(kinds);
    const legend = (await report.cells("#legend li")).flat();
    deepEqual(legend, ["native", "kernel", "off-CPU", "JIT", "truncated"]);
    await report.click("#inverted");
    const colors = new Set();
    for (const [across, row] of [[0.1, 1], [0.3, 1], [0.6, 1], [0.8, 1], [0.95, 2]]) {
      colors.add(String(await report.color(across, row)));
    }
    equal(colors.size, legend.length);
    match(await (await open(empty)).text("#warnings"), /no samples/i);
  },

  async states(open, path) {
    const report = await open(path);
    deepEqual((await report.cells("#legend li")).flat(), ["native", "ready", "off-CPU"]);
    const thirds = [1 / 6, 3 / 6, 5 / 6];
    const inTimeline = [];
    const inGraph = new Map();
    await report.click("#inverted");
    for (const across of thirds) {
      inTimeline.push(String(await report.trackColor(across)));
      inGraph.set((await report.frame(across, 1))[0], String(await report.color(across, 1)));
    }
    equal(new Set(inTimeline).size, 3);
    deepEqual([...inGraph.keys()].sort(), ["[off-cpu]", "[ready]", "m+0x10"]);
    equal(new Set(inGraph.values()).size, 3);
    await report.drag(0.4, 0.6);
    equal((await report.frame(0.5, 1))[0], "[ready]", "a wait for a CPU covers its whole span");
    await report.click("#filter");
    await report.click("button:text-is('wait')");
    equal((await report.frame(0.5, 1))[0], "m+0x30");
    equal(String(await report.trackColor(thirds[2])), inTimeline[2]);
    ok(!inTimeline.includes(String(await report.trackColor(thirds[1]))));
  },

  async source(open, path, share) {
    const report = await open(path);
    const [[, self, , , name, badge]] = await report.cells("#rows tr");
    deepEqual([name, badge], ["churn", "inlined"]);
    ok(Math.abs(parseFloat(self) - 100 * share) < 0.051, `${self} against ${share}`);
    match(await report.text(".hottest"), /value = value \* 3 \/ 7.*<\/script> hot$/);
    deepEqual(await report.cells("#callers li"), [["100.0%", "main"]]);
  },

  async withoutSource(open, path) {
    const report = await open(path);
    deepEqual(await report.cells(".hottest"), [["100.0%", "100.0%", "2"]]);
    match(await report.text(".lines"), /made with --no-source/);
  },

  async hostile(open, name, ...paths) {
    for (const path of paths) {
      const report = await open(path);
      equal(await report.page.locator("img, parsererror").count(), 0);
      if (path.endsWith(".html")) {
        ok((await report.cells("#rows .name, #lanes span")).flat().includes(name), path);
        ok((await report.page.title()).includes("<img src=x>"));
        await report.frame(0.1, 1);
        await report.search("<img");
        equal(await report.page.locator("img").count(), 0);
      }
    }
  },

  async diff(open, path, pathOfShares) {
    /** @param {string[][]} rows */
    const figures = (rows) => rows.map(([change, , ...rest]) => [change, ...rest.slice(0, 3)]);
    const report = await open(path);
    deepEqual(figures(await report.cells("#rows tr")), [
      ["▲ +3,010", "2,001", "5,011", "slower"],
      ["−10", "6,999", "6,989", "steady"],
      ["▼ −1,000", "1,000", "0", "gone"],
    ]);
    const [red, , blue] = await report.color(0.9, 3);
    ok(red > blue + 100);
    const grey = await report.color(0.3, 3);
    ok(Math.max(...grey) - Math.min(...grey) < 10, "what only lost share stays grey");
    const [callerRed, , callerBlue] = await report.color(0.5, 2);
    ok(callerRed > callerBlue + 10 && callerBlue > 180, "its caller is pale red");
    match((await report.frame(0.9, 3)).join("|"), /^slower\|.*\|these runs differ, but one run/);
    match((await report.frame(0.3, 3)).join("|"), /^steady\|.*\|not significant/);
    await report.click("#before");
    match((await report.frame(0.95, 3)).join("|"), /^gone\|This frame: 1,000 → 0/);
    const shares = figures(await (await open(pathOfShares)).cells("#rows tr"));
    ok(shares.some((row) => row.join() === "▼ −11.75,70.0%,58.2%,steady"));
  },

  async deep(open, path) {
    const report = await open(path);
    await report.page.$eval("#flame", (view) => view.scrollTo(0, 19 * 8));
    await report.settle();
    equal((await report.frame(0.5, 0))[0], "f7");
    await report.click("#inverted");
    equal((await report.frame(0.5, 1))[0], "f3999");
  },
};

const [scenario, ...operands] = process.argv.slice(2);
await withBrowser((open) => scenarios[scenario](open, ...operands));
