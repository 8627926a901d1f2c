// Opens each file in speedscope, and prints what its table shows and what it saves again.
import { readFileSync } from "node:fs";

import { launch } from "./browser.mjs";

const application = new URL(
  "../../tools/web/node_modules/speedscope/dist/release/index.html",
  import.meta.url,
);
const browser = await launch();
const results = [];
try {
  for (const path of process.argv.slice(2)) {
    const page = await browser.newPage({ offline: true });
    page.setDefaultTimeout(100_000);
    const errors = [];
    page.on("pageerror", (error) => errors.push(error.message));
    await page.goto(application.href);
    await page.setInputFiles("input[type=file]", path);
    await page.getByText("Sandwich").click();
    await page.getByText("Symbol Name").waitFor();
    await page.getByText(/\([\d.<>]+%\)/).first().waitFor();
    const [saving] = await Promise.all([
      page.waitForEvent("download"),
      page.getByText("⤴️Export").click(), // A function's name may hold the bare word.
    ]);
    results.push({
      saved: JSON.parse(readFileSync(await saving.path(), "utf8")),
      text: await page.innerText("body"),
      images: await page.locator("img").count(),
      errors,
    });
    await page.close();
  }
} finally {
  await browser.close();
}
console.log(JSON.stringify(results));
