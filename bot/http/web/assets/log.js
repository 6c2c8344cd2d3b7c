// Keeps the messages on the screen in step with the conversation.

import { conversation } from "./conversation.js";
import { byId, say, setChildren } from "./dom.js";
import { announce, showError } from "./feedback.js";
import { hide, isHiding } from "./hiding.js";
import { messageElement, progressElement, showProgress, typedElement } from "./message.js";
import { focusWord, wordInFocus } from "./preview.js";

const NEAR_THE_END = 80;
const log = byId("log");
const scroller = byId("scroller");
let elements = new Map();
let followsEnd = true;
/** The thread whose messages are on the screen, and so are no news. */
let shownThread = null;
let actions;

export function startLog(edit) {
  const press = (message, data) =>
    conversation.post("press", { message: message.id, data }, { about: message.id }).catch(showError);
  actions = { edit, hide, press };
  conversation.addEventListener("change", draw);
  let lastTop = 0;
  scroller.addEventListener("scroll", () => {
    const isAtEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_THE_END;
    // Text that arrives moves the end away too, but only the reader scrolls up.
    followsEnd = isAtEnd || (followsEnd && scroller.scrollTop >= lastTop);
    lastTop = scroller.scrollTop;
    byId("to-end").hidden = followsEnd;
  });
  const resizes = new ResizeObserver(() => followsEnd && scrollToEnd());
  for (const each of [log, scroller]) resizes.observe(each);
  byId("to-end").addEventListener("click", scrollToEnd);
}

export function scrollToEnd() {
  followsEnd = true;
  byId("to-end").hidden = true;
  if (log.children.length) scroller.scrollTop = scroller.scrollHeight;
}

function draw() {
  const { unanswered, lastQuestion, isLoaded, thread } = conversation;
  const [hadFocus, word] = [log.contains(document.activeElement), wordInFocus()];
  const scrolled = new Map([...log.querySelectorAll(".preview .masked")].map((box) => [box, box.scrollTop]));
  const before = elements;
  elements = new Map();
  const items = [];
  const add = (key, at, make) => {
    elements.set(key, before.get(key) ?? make());
    items.push({ at, shown: elements.get(key) });
    return elements.get(key);
  };

  // An edit takes the place of its question, and of all that follows.
  const edited = conversation.messages.find((message) =>
    unanswered.some((each) => each.text && each.about === message.id),
  );
  const askedAt = conversation.messages.findLast((each) => each.isQuestion)?.at;
  const news = [];
  for (const message of conversation.messages.filter((each) => !edited || each.at < edited.at)) {
    const key = `stored ${message.id} ${message.revision}`;
    const shown = add(key, message.at, () => messageElement(message, actions));
    const isBusy =
      unanswered.some((each) => each.about === message.id) || (Boolean(message.preview) && isHiding());
    for (const button of shown.querySelectorAll("[data-press]")) button.disabled = isBusy;
    for (const each of isBusy ? [] : shown.querySelectorAll(".hiding")) each.classList.remove("hiding");
    // A new answer comes at the end, where it would seem to answer a later question.
    for (const button of shown.querySelectorAll("[data-press=retry]")) button.hidden = message.at < askedAt;
    shown.classList.toggle("editable", message === lastQuestion);
    if (!before.has(key) && message.role === "bot" && !message.outcome) news.push([message, shown]);
  }
  for (const each of unanswered.filter((each) => !each.hides)) {
    if (each.text || each.files.length) add(`typed ${each.key}`, each.at, () => typedElement(each));
    showProgress(add(`progress ${each.key}`, each.at, progressElement), each.progress);
  }
  setChildren(
    log,
    items.sort((one, other) => (one.at === other.at ? 0 : one.at - other.at)).map((item) => item.shown),
  );
  byId("welcome").hidden = !isLoaded || items.length > 0;

  const newPreview = news.findLast(([message]) => message.preview)?.[1];
  const replaced = [...scrolled].find(([box]) => !box.isConnected);
  if (newPreview && replaced) newPreview.querySelector(".masked").scrollTop = replaced[1];
  if (hadFocus && !(log.contains(document.activeElement) && !document.activeElement.disabled)) {
    if (word !== null && newPreview) focusWord(newPreview, word);
    else if (matchMedia("(pointer: fine)").matches) byId("draft").focus();
  }
  // What was erased must not stay on the page for screen readers.
  if ([...before.keys()].some((key) => !elements.has(key) && key.startsWith("stored"))) announce("");
  if (shownThread !== thread) scrollToEnd();
  else if (news.length) announce(news.map(([message, shown]) => spoken(message, shown)).join("\n"));
  shownThread = isLoaded ? thread : null;
}

function spoken(message, shown) {
  const text = shown.querySelector(".prose, .plain")?.innerText ?? message.fileName;
  return [
    text,
    message.preview,
    ...message.notes,
    message.preview ? say("preview_keys") : message.footer,
  ].join("\n");
}
