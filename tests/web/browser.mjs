// A headless browser for the scripts that tests/browser.py runs.
import { createRequire } from "node:module";

const require = createRequire(new URL("../../tools/web/package.json", import.meta.url));

export function launch() {
  const { chromium, firefox } = require("playwright-core");
  if (process.env.FIREFOX) {
    // This channel speaks WebDriver BiDi, so it takes a stock Firefox.
    return firefox.launch({ channel: "moz-firefox", executablePath: process.env.FIREFOX });
  }
  return chromium.launch({
    executablePath: process.env.CHROMIUM,
    args: ["--disable-gpu", "--disable-quic"],
  });
}
