// Starts the page, and ends it when the session ends.

import { call, callUntilReached } from "./api.js";
import { editMessage, hasUnsent, startComposer } from "./composer.js";
import { conversation } from "./conversation.js";
import { byId, say } from "./dom.js";
import { followEvents } from "./events.js";
import { showError, toast } from "./feedback.js";
import { startHiding } from "./hiding.js";
import { startLog } from "./log.js";
import { applyTheme, startSettings } from "./settings.js";
import { startSidebar } from "./sidebar.js";

let isLeaving = false;
let isSignedOut = false;

function showBanner(key) {
  if (byId("banner").dataset.key === key) return;
  byId("banner").dataset.key = key;
  byId("banner").hidden = !key;
  byId("banner").textContent = key && say(key);
}

function leave() {
  isLeaving = true;
  location.replace("/chat");
}

/** The conversations leave the screen at once. Text that was never sent stays, to be copied. */
function onSignedOut() {
  if (isLeaving || isSignedOut) return;
  isSignedOut = true;
  if (!hasUnsent()) return leave();
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  Object.assign(conversation, { messages: [], waiting: [], threads: [] }).changed();
  showBanner("signed_out_with_draft");
}

function onEvent(event) {
  if (isSignedOut) return;
  if (event.type === "signed_out") return onSignedOut();
  if (event.type === "lost") return showBanner("reconnecting");
  if (event.type !== "changed") showBanner("");
  if (event.type === "progress") conversation.noteProgress(event.trace, event.progress);
  else if (event.type === "toast") toast(event.text);
  else if (event.type !== "ping") conversation.refresh();
}

applyTheme();
addEventListener("signed-out", onSignedOut);
addEventListener("beforeunload", (event) => !isLeaving && hasUnsent() && event.preventDefault());
// Back must not bring a conversation out of the browser's cache after a sign-out.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
byId("skip").addEventListener("click", () => byId("draft").focus());
byId("sign-out").addEventListener("click", () => call("POST", "/logout").then(leave, showError));
for (const dialog of document.querySelectorAll("dialog")) {
  dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());
}

const account = await callUntilReached("GET", "/account");
startSettings(account);
startHiding(account.limits);
startLog(editMessage);
startComposer(account);
startSidebar();
followEvents(onEvent);
addEventListener("focus", () => conversation.refresh());
conversation.addEventListener("change", () => {
  const isOtherLanguage = conversation.language !== document.documentElement.lang;
  if (isOtherLanguage && !hasUnsent() && !conversation.outgoing.length && !isLeaving) {
    isLeaving = true;
    location.reload();
  }
});
