// Sends the words that were clicked in a preview. Each reply is a new preview, which takes the next ones.

import { conversation } from "./conversation.js";
import { say } from "./dom.js";
import { showError, toast } from "./feedback.js";

let clicked = [];
let place = null;
let mostCharacters = Infinity;

export function startHiding(limits) {
  mostCharacters = limits.wordsToHide;
  conversation.addEventListener("change", () => queueMicrotask(sendClicked));
}

/** While this holds, the text on the screen is not yet the one to approve. */
export const isHiding = () => clicked.length > 0 || conversation.unanswered.some((each) => each.hides);

export function hide(message, words) {
  if (words.length > mostCharacters) return toast(say("error_selection_too_long"));
  if (!isHiding()) place = { thread: conversation.thread, id: message.id };
  clicked.push(words);
  conversation.changed();
}

function sendClicked() {
  if (!clicked.length || conversation.unanswered.some((each) => each.hides)) return;
  const open = conversation.messages.filter((each) => each.preview && !each.outcome);
  const preview =
    place.thread === conversation.thread && (open.find((each) => each.id === place.id) ?? open.at(-1));
  // A word that an earlier click has hidden meanwhile would be refused.
  clicked = preview ? [...new Set(clicked)].filter((words) => preview.preview.includes(words)) : [];
  if (!clicked.length) return conversation.changed();
  let words = clicked.shift();
  while (clicked.length && words.length + clicked[0].length < mostCharacters) words += `\n${clicked.shift()}`;
  conversation
    .post("hide", { message: preview.id, words }, { hides: true, about: preview.id })
    .catch(showError);
}
