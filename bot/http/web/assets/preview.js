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
  const selectionButton = element("button", { type: "button", class: "button small", hidden: true }, say("hide_selection"));
  const words = () => [...box.querySelectorAll(".word")];

  const makeClickable = (block) => block.replaceChildren(element("span", {}, withPlaceholders(block.textContent, asWords)));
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
    const to = { ArrowLeft: at - 1, ArrowRight: at + 1, ArrowUp: at - 10, ArrowDown: at + 10, Home: 0, End: all.length }[event.key];
    if (event.key === "Enter" || event.key === " ") hideWord(event.target);
    else if (to === undefined) return;
    else all[Math.max(0, Math.min(to, all.length - 1))].focus();
    event.preventDefault();
  });
  // The words share one stop of the Tab key.
  box.addEventListener("focusin", ({ target }) => {
    if (!target.matches(".word")) return;
    box.querySelector(".word[tabindex='0']")?.setAttribute("tabindex", -1);
    target.setAttribute("tabindex", 0);
  });
  selectionButton.addEventListener("pointerdown", (event) => event.preventDefault());
  selectionButton.addEventListener("click", () => {
    selectedIn(box).forEach(hide);
    getSelection().removeAllRanges();
  });
  const hint = element("p", { class: "hint" }, element("span", {}, say("click_to_hide")), selectionButton);
  return element("div", { class: "preview" }, box, hint);
}

/** After a word is hidden, the next preview takes the keyboard where the last one had it. */
export function wordInFocus(root) {
  const place = [...root.querySelectorAll(".word")].indexOf(document.activeElement);
  return place < 0 ? null : place;
}

export function focusWord(root, place) {
  const words = root.querySelectorAll(".word");
  words[Math.min(place, words.length - 1)]?.focus({ preventScroll: true });
}

function asWords(text) {
  return Array.from(segmenter.segment(text), ({ segment, isWordLike }) =>
    isWordLike ? element("span", { class: "word", role: "button", tabindex: -1 }, segment) : segment,
  );
}

/** The selected phrases, which placeholders separate. */
function selectedIn(box) {
  const selection = getSelection();
  if (selection.isCollapsed || !box.contains(selection.anchorNode) || !box.contains(selection.focusNode)) return [];
  const phrases = withPlaceholders(selection.toString()).filter((each) => typeof each === "string");
  return phrases.map((phrase) => phrase.trim()).filter((phrase) => /[\p{L}\p{N}]/u.test(phrase));
}

document.addEventListener("selectionchange", () => {
  for (const preview of document.querySelectorAll(".preview")) {
    preview.querySelector(".hint button").hidden = !selectedIn(preview.firstChild).length;
  }
});
