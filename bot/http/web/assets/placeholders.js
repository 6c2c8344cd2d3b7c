// Placeholders such as [PHONE_1]: marking them, and filling their values back in.

import { element, hasText, say } from "./dom.js";

const PLACEHOLDER = /\[([A-Z]+)(?:_\d+)?\]/g;

/** The text as nodes. `plain` turns what lies between placeholders into its own. */
export function withPlaceholders(text, plain = (between) => between) {
  const nodes = [];
  let reach = 0;
  for (const match of text.matchAll(PLACEHOLDER)) {
    const kind = `kind_${match[1].toLowerCase()}`;
    if (!hasText(kind)) continue;
    const marked = element(
      "span",
      { class: "placeholder", "data-name": match[0], title: say(kind) },
      match[0],
    );
    nodes.push(plain(text.slice(reach, match.index)), marked);
    reach = match.index + match[0].length;
  }
  return [...nodes, plain(text.slice(reach))];
}

/** `values` maps placeholders to what they stand for. An empty one hides them all again. */
export function showValues(root, values) {
  for (const marked of root.querySelectorAll(".placeholder")) {
    marked.textContent = values[marked.dataset.name] ?? marked.dataset.name;
    marked.classList.toggle("filled", marked.dataset.name in values);
  }
}

export const withValues = (text, values) => text.replace(PLACEHOLDER, (name) => values[name] ?? name);
