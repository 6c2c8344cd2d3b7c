// The menu of commands that opens at a slash.

import { byId, element } from "./dom.js";

const menu = byId("commands");
const draft = byId("draft");
let descriptions = {};
let offered = [];
let chosen = 0;

export function startCommands(commands) {
  descriptions = commands;
  draft.addEventListener("input", offerCommands);
  draft.addEventListener("blur", () => show([]));
  menu.addEventListener("pointerdown", (event) => event.preventDefault());
}

export function offerCommands() {
  const typed = draft.value.match(/^[/／]([a-z]*)$/i)?.[1].toLowerCase();
  chosen = 0;
  show(typed === undefined ? [] : Object.keys(descriptions).filter((name) => name.startsWith(typed)));
}

/** True if the key was the menu's. Enter on a command that is typed out sends it. */
export function menuTakes({ key, shiftKey }) {
  if (!offered.length || shiftKey) return false;
  const step = { ArrowDown: 1, ArrowUp: -1 }[key];
  if (step) {
    chosen = (chosen + step + offered.length) % offered.length;
    show(offered);
  } else if (key === "Escape") show([]);
  else if (key === "Tab" || (key === "Enter" && draft.value.slice(1).toLowerCase() !== offered[chosen]))
    complete(offered[chosen]);
  else return false;
  return true;
}

function complete(name) {
  draft.value = `/${name} `;
  draft.dispatchEvent(new Event("input"));
}

function show(names) {
  offered = names;
  const option = (name, place) =>
    element(
      "li",
      {
        id: `command-${name}`,
        role: "option",
        "aria-selected": String(place === chosen),
        click: () => complete(name),
      },
      element("strong", {}, `/${name}`),
      element("span", {}, descriptions[name]),
    );
  menu.replaceChildren(...names.map(option));
  menu.hidden = !names.length;
  menu.children[chosen]?.scrollIntoView({ block: "nearest" });
  if (names.length) draft.setAttribute("aria-activedescendant", `command-${names[chosen]}`);
  else draft.removeAttribute("aria-activedescendant");
}
