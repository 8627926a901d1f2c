// The title, the facts and warnings, and the choices of profile and theme.
import { byId, element } from "./dom.js";
import { formatPlural } from "./format.js";
import { applyTheme } from "./palette.js";
/** @import { Data } from "./data.js" */
/** @import { State } from "./state.js" */

/** @param {string} id */
export function openDialog(id) {
  /** @type {HTMLDialogElement} */ (byId(id)).showModal();
}

/**
 * A range can find blocks in a live heap that is empty at the end.
 * @param {State} state
 */
function showWarnings({ profile, weights }) {
  const { notes } = profile.data;
  const whyEmpty = weights.whole === 0 && profile.data.whyEmpty;
  const warnings = notes.filter(({ isWarning }) => isWarning).map(({ text }) => text);
  byId("warnings").replaceChildren(
    ...(whyEmpty ? [whyEmpty, ...warnings] : warnings).map((text) =>
      element("li", "warning", element("b", "", "Warning: "), text),
    ),
  );
}

/** @param {Data} data */
function showFacts({ title, subtitle, facts, notes }) {
  document.title = `${title} · xagent`;
  byId("title").textContent = title;
  byId("subtitle").textContent = subtitle;
  byId("fact-list").replaceChildren(
    ...facts.flatMap((fact) => [element("dt", "", fact.title), element("dd", "", fact.text)]),
  );
  byId("notes").replaceChildren(
    ...notes.map(({ text, isWarning }) => element("li", isWarning ? "warning" : "", text)),
  );
  byId("show-facts").textContent =
    notes.length > 0 ? `Facts and ${formatPlural(notes.length, "note")}` : "Facts";
}

/** @param {State} state */
function showProfileSwitch(state) {
  const buttons = state.page.profiles.map(({ event, subtitle }, shown) => {
    const button = element("button", "", event ?? "");
    button.title = subtitle;
    button.addEventListener("click", () => state.update({ shown }));
    return button;
  });
  byId("profiles").append(...buttons);
  byId("profiles").hidden = buttons.length < 2;
  state.watch(["shown"], () =>
    buttons.forEach((button, index) =>
      button.setAttribute("aria-pressed", String(index === state.choices.shown)),
    ),
  );
}

/** @param {State} state */
export function showHeading(state) {
  showProfileSwitch(state);
  state.watch(["shown"], () => showFacts(state.profile.data));
  // A change of height would move the timeline under the pointer, so it waits for a drag's end.
  state.watch(["range", "draggedRange"], () => state.choices.draggedRange || showWarnings(state));
  byId("show-facts").addEventListener("click", () => openDialog("facts"));
  byId("show-keys").addEventListener("click", () => openDialog("keys"));
  byId("theme").addEventListener("click", () => state.update({ isDark: !state.choices.isDark }));
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", ({ matches }) =>
    state.update({ isDark: matches }),
  );
  state.watch(["isDark"], () => {
    applyTheme(state);
    byId("theme").textContent = state.choices.isDark ? "Light" : "Dark";
  });
}
