// Building elements. A string is always text here, never markup.

const texts = JSON.parse(document.getElementById("texts").textContent);
const SVG = "http://www.w3.org/2000/svg";

export const byId = (id) => document.getElementById(id);

/** A text of config/locales/web.toml. */
export const say = (key, values = {}) => texts[key].replace(/\{(\w+)\}/g, (_, name) => values[name]);

export const hasText = (key) => key in texts;

/** An attribute whose value is a function becomes a listener. Empty attributes and children are left out. */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") made.addEventListener(name, value);
    else if (value || value === 0) made.setAttribute(name, value === true ? "" : value);
  }
  for (const child of children.flat(Infinity)) if (child) made.append(child);
  return made;
}

export function icon(name) {
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(SVG, "use")).setAttribute("href", `#icon-${name}`);
  return svg;
}

export const iconButton = (name, label, click) =>
  element(
    "button",
    { type: "button", class: "icon-button", "aria-label": label, title: label, click },
    icon(name),
  );

export const textButton = (name, label, click) =>
  element("button", { type: "button", class: "text-button", click }, icon(name), element("span", {}, label));

/** Leaves the children that stay where they are, so that they keep their focus and selection. */
export function setChildren(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.childNodes]) if (!wanted.has(child)) child.remove();
  children.forEach((child, place) => {
    if (parent.childNodes[place] !== child) parent.insertBefore(child, parent.childNodes[place] ?? null);
  });
}
