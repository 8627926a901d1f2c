// `node reading.mjs NAME FILE...`: finding and reading things in the page. test_html_reading.py
// makes the files, and says what is in them.
import assert from "node:assert/strict";
import { distinctParts, fitName } from "../../tools/web/names.js";
import { withBrowser } from "./page.mjs";

const { deepEqual, equal, match, ok } = assert;
const PHONE = { width: 390, height: 800 };
const selected = (report) => report.text("#details h2");
const isMarked = ([red, green, blue]) => red > green + 80 && blue > green + 80;

async function instances(report) {
  equal(await selected(report), "process");
  deepEqual(await report.cells("#instances li"), [
    ["93.0%", "void process<Huge>(long)"],
    ["7.00%", "void process<Small>(long)"],
  ]);
  equal((await report.cells(".source .meter")).length, 2, "instances share their line");
  equal(await report.search("Huge"), "93.0% in 1 function");
  equal(await report.search("small"), "7.00% in 1 function");
  deepEqual(await report.cells("#instances .found"), [["7.00%", "void process<Small>(long)"]]);
  equal(await report.search("libmain.so"), "100.0% in 2 functions");
  equal(await report.search("libmain"), "100.0% in 2 functions");
  equal(await report.search("main"), "100.0% in 1 function", "a function goes before a module");
}

async function queries(report) {
  equal(await report.search("/^WALK$/i"), "20.0% in 1 function");
  equal(await report.search("/^WALK$/"), "No match");
  equal(await report.search("walk | operator||"), "30.0% in 2 functions");
  equal(await report.search("operator|"), "10.0% in 1 function");
  equal(await selected(report), "operator||");
  await report.search("nothing");
  equal(await report.text("#details"), "");
  await report.search("");
  equal(await selected(report), "parse");
}

async function thinFrames(report) {
  equal((await report.frame(0.9, 2))[0], "3,000 thin frames");
  await report.clickFrame(0.9, 2);
  equal((await report.frame(0.005, 2))[0], "thin0");
  const [rest] = await report.frame(0.95, 2);
  await report.clickFrame(0.95, 2);
  equal((await report.frame(0.005, 2))[0], `thin${3000 - parseInt(rest.replace(",", ""))}`);
  await report.press("Escape");
  ok(!isMarked(await report.color(0.7015, 2)));
  await report.search("needle");
  ok(isMarked(await report.color(0.7015, 2)));
  await report.clickFrame(0.9, 2);
  deepEqual([(await report.frame(0.5, 2))[0], await selected(report)], ["thin1500", "needle"]);
  await report.page.focus("#search");
  for (const caller of ["thin1500", "thin2500", "thin1500"]) {
    await report.press("Enter");
    equal((await report.frame(0.5, 2))[0], caller);
  }
  await report.press("Escape");
  equal(await report.page.inputValue("#search"), "");
  ok(await report.page.isVisible("#reset-zoom"));
  await report.press("Escape");
  ok(await report.page.isHidden("#reset-zoom"));
}

async function themeKeepsScroll(report) {
  await report.page.$eval("#table-scroll", (table) => table.scrollTo(0, 200));
  await report.click("#theme");
  equal(await report.page.$eval("#table-scroll", (table) => table.scrollTop), 200);
}

async function ranges(report) {
  const shares = async () => (await report.cells("#lanes button")).map((cells) => cells.at(-1));
  equal(await selected(report), "m+0x10");
  await report.drag(0.39, 0.95);
  equal(await selected(report), "m+0x20", "the heaviest, though the first is still there");
  await report.startDrag(0.75);
  await report.pointAtTime(0.95, 2);
  await report.page.waitForFunction(() => /^0\.0%$/.test(document.querySelector(
    "#lanes button span:last-child").textContent));
  await report.release();
  deepEqual(await shares(), ["0.0%", "100.0%"]);
  await report.drag(0.5, 0.6);
  equal(await report.page.innerText("#empty"), "This range is empty.");
  equal(await report.text("#details"), "");
  await report.page.focus("#functions");
  await report.press("Escape");
  ok((await report.page.isHidden("#filter")) && (await report.page.isHidden("#empty")));
}

async function comparison(report) {
  const names = async () => (await report.cells("#rows .name")).flat();
  match((await names())[0], /slower$/);
  match((await names()).at(-1), /gone$/);
  for (const size of [{ width: 1280, height: 800 }, { width: 1024, height: 768 }, PHONE]) {
    await report.page.setViewportSize(size);
    await report.search("leaf");
    const callers = (await report.cells("#callers .name")).flat();
    deepEqual(callers.map((name) => name.at(-1)).sort(), ["1", "2", "3"]);
    await report.search("caller");
    deepEqual((await names()).map((name) => name.slice(-3)).sort(), ["er1", "er2", "er3"]);
    const isCut = (all) => all.some((name) => name.scrollWidth > name.clientWidth);
    ok(!(await report.page.$$eval(".fitted", isCut)));
    const { width } = await report.page.locator("th:has-text('Function')").boundingBox();
    ok(width >= Math.min(340, size.width / 2), `${width} at ${size.width}`);
  }
  match(await report.search("gone"), /^Only before: 10\.0% in 1 function/);
  await report.click("#next-match");
  await report.settle();
  equal(await report.page.getAttribute("#before", "aria-pressed"), "true");
  match(await report.page.innerText("#caption"), /^gone/);
}

/** Whether the middle of an element is on the screen, with nothing over it. */
function isInView(report, selector) {
  return report.page.$eval(selector, (found) => {
    const { x, y, width, height } = found.getBoundingClientRect();
    return found.contains(document.elementFromPoint(x + Math.min(width / 2, 40), y + height / 2));
  });
}

const scenarios = {
  instances: async (open, path) => instances(await open(path)),
  comparison: async (open, path) => comparison(await open(path)),

  async finding(open, wide, phases) {
    const report = await open(wide);
    await queries(report);
    await thinFrames(report);
    await themeKeepsScroll(report);
    await ranges(await open(phases));
  },

  async phone(open, path) {
    const report = await open(path, { viewport: { ...PHONE, height: 420 }, hasTouch: true });
    await report.page.tap("#flame-canvas", { position: { x: 20, y: 47 } });
    await report.settle();
    match(await report.page.innerText("#caption"), /^parse\s+Total 40\.0%/);
    ok(await isInView(report, "#caption"));
  },

  async hotLines(open, path) {
    const report = await open(path);
    ok(await report.page.$eval(".lines", ({ scrollTop }) => scrollTop > 0));
    ok((await isInView(report, ".lines h3")) && (await isInView(report, ".hottest")));
  },

  async cutOff(open, ...paths) {
    for (const path of paths) {
      match(await (await open(path)).page.innerText("body"), /^This page is damaged/);
    }
  },
};

function fitting() {
  const name = "std::map<int, std::less<int>>::operator<<(char const*)";
  deepEqual([60, 52, 30, 20, 8].map((letters) => fitName(name, letters)), [
    name,
    "std::map<int, std::less<…>>::operator<<(char const*)",
    "std::map<…>::operator<<(…)",
    "…p<…>::operator<<(…)",
    "operato…",
  ]);
  equal(fitName("a_long_name_in_plain_c", 10), "a_lo…ain_c");
  equal(fitName("libcrypto.so.3+0x1a2b0", 12), "…o.3+0x1a2b0");
  equal(fitName("net/http.(*conn).serve", 12), "…p.(…).serve");
  const [head, tail] = ["h", "t"].map((letter) => letter.repeat(100));
  deepEqual(
    distinctParts([`${head}A${tail}`, `${head}B${tail}`]),
    ["A", "B"].map((part) => `…${head.slice(-16)}${part}${tail.slice(-16)}…`),
  );
}

const [scenario, ...operands] = process.argv.slice(2);
if (scenario === "fitting") {
  fitting();
} else {
  await withBrowser((open) => scenarios[scenario](open, ...operands));
}
