// The masked text of a hand-over, in which a click or a key hides a word.

import { element, say } from "./dom.js";
import { withPlaceholders } from "./placeholders.js";

// A long text gets its clickable words a block at a time, as it is scrolled to.
const BLOCK = /[^]{1,3000}(?:\n|$)|[^]{1,3000}\S{0,40}/gu;
const segmenter = new Intl.Segmenter(document.documentElement.lang, { granularity: "word" });

/** `hide` is called with each word or selected phrase. */
export function clickablePreview(text, hide) {
  const blocks = (text.match(BLOCK) ?? []).map((block) => element("span", {}, withPlaceholders(block)));
  const box = element("div", { class: "masked", role: "group", "aria-label": say("masked_text") }, blocks);
  const selectionButton = element(
    "button",
    { type: "button", class: "button small", hidden: true },
    say("hide_selection"),
  );
  const words = () => [...box.querySelectorAll(".word")];

  const observer = new IntersectionObserver((entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      observer.unobserve(target);
      makeClickable(target);
    }
  });
  blocks.forEach((block, place) => (place ? observer.observe(block) : makeClickable(block)));
  words()[0]?.setAttribute("tabindex", 0);

  function hideWord(word) {
    for (const same of words()) if (same.textContent === word.textContent) same.classList.add("hiding");
    hide(word.textContent);
  }

  box.addEventListener("click", ({ target }) => {
    if (target.matches(".word") && !selectedIn(box).length) hideWord(target);
  });
  box.addEventListener("keydown", (event) => {
    if (!event.target.matches(".word") || event.altKey || event.ctrlKey || event.metaKey) return;
    const all = words();
    const at = all.indexOf(event.target);
    const to = {
      ArrowLeft: at - 1,
      ArrowRight: at + 1,
      ArrowUp: at - 10,
      ArrowDown: at + 10,
      Home: 0,
      End: all.length,
    }[event.key];
    if (event.key === "Enter" || event.key === " ") hideWord(event.target);
    else if (to === undefined) return;
    else moveFocus(all[Math.max(0, Math.min(to, all.length - 1))]);
    event.preventDefault();
  });
  // Chromium begins no selection in a word that can take the focus.
  box.addEventListener("mousedown", ({ target }) => {
    if (!target.matches(".word[tabindex]")) return;
    target.removeAttribute("tabindex");
    addEventListener("mouseup", () => target.setAttribute("tabindex", 0), { once: true });
  });
  selectionButton.addEventListener("pointerdown", (event) => event.preventDefault());
  selectionButton.addEventListener("click", () => {
    selectedIn(box).forEach(hide);
    getSelection().removeAllRanges();
  });
  // Many systems show no scroll bar, and nobody should approve a text that they took for shorter.
  const isLonger = element(
    "strong",
    { hidden: true },
    say("scroll_to_read", { count: text.length.toLocaleString() }),
    " ",
  );
  new ResizeObserver(() => (isLonger.hidden = box.scrollHeight <= box.clientHeight)).observe(box);
  const hint = element(
    "p",
    { class: "hint" },
    element("span", {}, isLonger, say("click_to_hide")),
    selectionButton,
  );
  return element("div", { class: "preview" }, box, hint);
}

/** After a word is hidden, the next preview takes the keyboard where the last one had it. */
export function wordInFocus() {
  const word = document.activeElement;
  const block = word?.matches(".word") && word.closest(".masked > span");
  if (!block) return null;
  return {
    block: [...block.parentNode.children].indexOf(block),
    word: [...block.querySelectorAll(".word")].indexOf(word),
  };
}

export function focusWord(root, place) {
  const blocks = root.querySelector(".masked").children;
  const block = blocks[Math.min(place.block, blocks.length - 1)];
  makeClickable(block);
  const words = block.querySelectorAll(".word");
  if (words.length) moveFocus(words[Math.min(place.word, words.length - 1)], { preventScroll: true });
}

/** The words share one stop of the Tab key. */
function moveFocus(word, options) {
  const earlier = word.closest(".masked").querySelector(".word[tabindex]");
  word.setAttribute("tabindex", 0);
  word.focus(options);
  if (earlier !== word) earlier?.removeAttribute("tabindex");
}

function makeClickable(block) {
  if (!block.querySelector(".word"))
    block.replaceChildren(element("span", {}, withPlaceholders(block.textContent, asWords)));
}

function asWords(text) {
  return Array.from(segmenter.segment(text), ({ segment, isWordLike }) =>
    isWordLike ? element("span", { class: "word", role: "button" }, segment) : segment,
  );
}

/** The selected phrases, which placeholders separate. */
function selectedIn(box) {
  const selection = getSelection();
  if (selection.isCollapsed || !box.contains(selection.anchorNode) || !box.contains(selection.focusNode))
    return [];
  const phrases = withPlaceholders(selection.toString()).filter((each) => typeof each === "string");
  return phrases.map((phrase) => phrase.trim()).filter((phrase) => /[\p{L}\p{N}]/u.test(phrase));
}

document.addEventListener("selectionchange", () => {
  for (const preview of document.querySelectorAll(".preview")) {
    preview.querySelector(".hint button").hidden = !selectedIn(preview.firstChild).length;
  }
});
