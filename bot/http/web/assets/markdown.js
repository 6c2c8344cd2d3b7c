// Builds the tree that markdown.py makes of an answer.

import { codeBlock } from "./code.js";
import { element, setChildren } from "./dom.js";
import { withPlaceholders } from "./placeholders.js";

const TAGS = new Set("p br hr em strong s code blockquote ul ol li thead tbody tr th td".split(" "));
const sourceOf = new WeakMap();

/** Blocks that have not changed stay, so text can be selected while the answer grows. */
export function showMarkdown(container, tree) {
  const shown = [...container.children];
  const blocks = tree.map((node, place) => {
    const source = JSON.stringify(node);
    const block = sourceOf.get(shown[place]) === source ? shown[place] : build(node);
    sourceOf.set(block, source);
    return block;
  });
  setChildren(container, blocks);
  return container;
}

export const link = (href) => element("a", { href, target: "_blank", rel: "noopener noreferrer" }, href);

function build(node) {
  if (typeof node === "string") return withPlaceholders(node);
  const { tag, children } = node;
  if (tag === "pre") return codeBlock(node.language, children[0]);
  if (tag === "a" && /^(https?:\/\/|mailto:)/i.test(node.href)) return link(node.href);
  const inside = children.map(build);
  if (tag === "table") return element("div", { class: "table", tabindex: 0 }, element("table", {}, inside));
  // The page's own headings come first in a screen reader's outline.
  if (/^h[1-6]$/.test(tag)) return element(`h${Math.min(Number(tag[1]) + 2, 6)}`, {}, inside);
  return element(TAGS.has(tag) ? tag : "span", { start: node.start, "data-align": node.align }, inside);
}
