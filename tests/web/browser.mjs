// Headless Chromium for the scripts that tests/browser.py runs.
import { createRequire } from "node:module";

const require = createRequire(new URL("../../tools/web/package.json", import.meta.url));

export function launch() {
  return require("playwright-core").chromium.launch({
    executablePath: process.env.CHROMIUM,
    args: ["--disable-gpu", "--disable-quic"],
  });
}
