// Starts the page. tools/export/html_page.c joins the modules into one script by dropping their
// imports, so each import is one line and no two modules have a top-level name in common.
// The build therefore needs no npm. `make deps test ONLY=html` runs the page in Chromium, and the
// soak tests run it in Firefox too. The variables CHROMIUM and FIREFOX may name those browsers.
import { readData } from "./data.js";
import { showDetails } from "./details.js";
import { byId } from "./dom.js";
import { FlameView } from "./flame.js";
import { showHeading } from "./heading.js";
import { showMemory } from "./memory.js";
import { State } from "./state.js";
import { TableView } from "./table.js";
import { TimelineView } from "./timeline.js";
import { showToolbar } from "./toolbar.js";

async function start() {
  const state = new State(await readData());
  byId("message").hidden = true;
  byId("report").hidden = false;
  showHeading(state);
  showToolbar(state);
  new TimelineView(state);
  showMemory(state);
  new TableView(state);
  new FlameView(state);
  showDetails(state);
}

/** @param {unknown} error */
function showFailure(error) {
  byId("report").hidden = true;
  byId("message").hidden = false;
  byId("message").textContent =
    `This page is damaged, or the browser is older than 2023 (${error}). ` +
    "Write it again with xagent, or try another browser.";
}

// If the end is missing, the script in the page's head says so.
if (byId("end")) {
  start().catch(showFailure);
}
