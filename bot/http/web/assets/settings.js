// The controls around the conversation: the switch, /local, the language and the theme.

import { conversation } from "./conversation.js";
import { byId, element, icon, say } from "./dom.js";
import { showError } from "./feedback.js";

// The only thing that the page keeps in the browser.
const THEME = "theme";

function change(command, value) {
  // Keeping everything local also covers a message whose files are still uploading.
  const overtakes = command === "local" && value === "on";
  conversation.post("setting", { command, value }, { quiet: true, overtakes }).catch(showError);
}

export function applyTheme() {
  try {
    document.documentElement.dataset.theme = byId("theme").value = localStorage.getItem(THEME) ?? "";
  } catch {
    // A browser that refuses storage follows the system's theme.
  }
}

export function startSettings(account) {
  byId("name").textContent = account.name;
  byId("language").value = account.language;
  byId("open-settings").addEventListener("click", () => byId("settings").showModal());
  byId("language").addEventListener("change", ({ target }) => change("language", target.value));
  byId("theme").addEventListener("change", ({ target }) => {
    document.documentElement.dataset.theme = target.value;
    localStorage.setItem(THEME, target.value);
  });
  byId("hold").addEventListener("click", () => change("local", conversation.switch?.held ? "off" : "on"));
  conversation.addEventListener("change", showSwitch);
}

function showSwitch() {
  const { position, held } = conversation.switch ?? {};
  byId("hold").setAttribute("aria-checked", Boolean(held));
  if (!position || position === byId("switch").dataset.position) return;
  const zone = ["c_only", "on", "ask", "mask"].includes(position) ? "cloud" : "local";
  byId("switch").dataset.position = position;
  byId("switch").className = `switch zone ${zone}`;
  byId("switch").title = say(`switch_${position}`);
  byId("switch").replaceChildren(icon(zone), element("span", {}, say(`switch_${position}`)));
}
