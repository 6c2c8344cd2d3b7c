// The list of conversations. The address names the open one, so a reload and Back keep it.

import { call, randomId } from "./api.js";
import { conversation } from "./conversation.js";
import { byId, element, iconButton, say } from "./dom.js";
import { confirmErasing, showError } from "./feedback.js";

const DAY = 86_400_000;
const narrow = matchMedia("(max-width: 52rem)");
let drawn;

export function startSidebar() {
  conversation.addEventListener("change", draw);
  byId("search").addEventListener("input", draw);
  byId("new").addEventListener("click", newConversation);
  byId("open-sidebar").addEventListener("click", () => setOpen(true));
  for (const id of ["close-sidebar", "shade"]) byId(id).addEventListener("click", () => setOpen(false));
  byId("sidebar").addEventListener("keydown", ({ key }) => key === "Escape" && setOpen(false));
  narrow.addEventListener("change", () => setOpen(false));
  addEventListener("hashchange", openFromAddress);
  openFromAddress();
}

export function newConversation() {
  history.pushState(null, "", `#${randomId()}`);
  openFromAddress();
}

function openFromAddress() {
  if (!/^#[0-9a-z]{7,32}$/.test(location.hash)) history.replaceState(null, "", `#${randomId()}`);
  conversation.open(location.hash.slice(1));
  setOpen(false);
  if (matchMedia("(pointer: fine)").matches) byId("draft").focus();
}

/** On a narrow screen, the list covers the conversation. */
function setOpen(isOpen) {
  if (isOpen === byId("main").inert) return;
  byId("app").classList.toggle("shows-sidebar", isOpen);
  byId("main").inert = isOpen;
  byId("open-sidebar").setAttribute("aria-expanded", isOpen);
  byId(isOpen ? "close-sidebar" : "open-sidebar").focus();
}

function draw() {
  const words = byId("search").value.trim().toLowerCase();
  const state = JSON.stringify([conversation.threads, conversation.thread, words]);
  if (state === drawn) return;
  drawn = state;
  const open = conversation.threads.find(({ id }) => id === conversation.thread);
  byId("title").textContent = open?.title ?? say("new_conversation");

  const groups = new Map();
  for (const thread of conversation.threads.filter(({ title }) => title.toLowerCase().includes(words))) {
    groups.set(ageOf(thread), [...(groups.get(ageOf(thread)) ?? []), item(thread)]);
  }
  const sections = [...groups].flatMap(([age, items]) => [
    element("h2", {}, say(age)),
    element("ul", {}, items),
  ]);
  const focused = byId("threads").querySelector("a:focus")?.hash;
  const nothing = element("p", { class: "quiet small" }, say(words ? "none_found" : "none_yet"));
  byId("threads").replaceChildren(...(sections.length ? sections : [nothing]));
  if (focused) byId("threads").querySelector(`a[href="${focused}"]`)?.focus();
}

function ageOf({ at }) {
  const days = Math.ceil((new Date().setHours(0, 0, 0, 0) - at * 1000) / DAY);
  return days <= 0 ? "today" : days === 1 ? "yesterday" : days < 7 ? "past_week" : "older";
}

function item({ id, title, busy }) {
  const isOpen = id === conversation.thread;
  return element(
    "li",
    { class: busy && "busy" },
    element(
      "a",
      { href: `#${id}`, title, "aria-current": isOpen && "page", click: () => setOpen(false) },
      title,
    ),
    iconButton("trash", say("erase_conversation", { title }), () => erase(id, title).catch(showError)),
  );
}

async function erase(id, title) {
  if (!(await confirmErasing(say("confirm_erase", { title })))) return;
  await call("DELETE", `/threads/${id}`);
  if (id === conversation.thread) newConversation();
  else await conversation.refresh();
}
