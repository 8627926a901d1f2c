// The title, the facts and warnings, and the choice of theme.
import { byId, element } from "./dom.js";
import { formatPlural } from "./format.js";
/** @import { Data } from "./data.js" */
/** @import { State } from "./state.js" */

/** @param {string} id */
export function openDialog(id) {
  /** @type {HTMLDialogElement} */ (byId(id)).showModal();
}

/** @param {Data} data */
function showFacts({ facts, notes, whyEmpty }) {
  const warnings = notes.filter(({ isWarning }) => isWarning).map(({ text }) => text);
  for (const text of whyEmpty ? [whyEmpty, ...warnings] : warnings) {
    byId("warnings").append(element("li", "warning", element("b", "", "Warning: "), text));
  }
  for (const { title, text } of facts) {
    byId("fact-list").append(element("dt", "", title), element("dd", "", text));
  }
  for (const { text, isWarning } of notes) {
    byId("notes").append(element("li", isWarning ? "warning" : "", text));
  }
  if (notes.length > 0) {
    byId("show-facts").append(` and ${formatPlural(notes.length, "note")}`);
  }
}

/** @param {State} state */
export function showHeading(state) {
  const { data } = state.profile;
  document.title = `${data.title} · xagent`;
  byId("title").textContent = data.title;
  byId("subtitle").textContent = data.subtitle;
  showFacts(data);
  byId("show-facts").addEventListener("click", () => openDialog("facts"));
  byId("show-keys").addEventListener("click", () => openDialog("keys"));
  byId("theme").addEventListener("click", () => state.update({ isDark: !state.choices.isDark }));
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", ({ matches }) =>
    state.update({ isDark: matches }),
  );
  state.watch(["isDark"], () => {
    document.documentElement.dataset.theme = state.choices.isDark ? "dark" : "light";
    byId("theme").textContent = state.choices.isDark ? "Light" : "Dark";
  });
}
