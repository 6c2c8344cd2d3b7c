// The field in which a message is written, edited and sent. Drafts live in this tab's memory alone.

import { attached, setAttached, startAttachments, stillReading } from "./attachments.js";
import { menuTakes, offerCommands, startCommands } from "./commands.js";
import { conversation } from "./conversation.js";
import { byId, say } from "./dom.js";
import { checkDraft } from "./draft_check.js";
import { confirmErasing, showError, toast } from "./feedback.js";
import { scrollToEnd } from "./log.js";
import { newConversation } from "./sidebar.js";

const EMPTY = { text: "", files: [] };
// Sluice runs /forget whatever follows it.
const NEW_OR_FORGET = /^[\s\u200b]*\/(new(?=\s*$)|forget\b)/i;
const draft = byId("draft");
/** The drafts of the other conversations, by thread. */
const setAside = new Map();
let thread = "";
/** While a message is edited: that message, and the draft from before. */
let editing = null;
let isComposing = false;
let limits;

export function startComposer(account) {
  limits = account.limits;
  startAttachments(limits, update);
  startCommands(account.commands);
  draft.addEventListener("input", update);
  draft.addEventListener("compositionstart", () => (isComposing = true));
  draft.addEventListener("compositionend", () => (isComposing = false));
  draft.addEventListener("keydown", onKey);
  byId("composer").addEventListener("submit", (event) => {
    event.preventDefault();
    send();
  });
  byId("cancel-edit").addEventListener("click", endEdit);
  byId("stop").addEventListener("click", () => {
    conversation.stop();
    draft.focus();
  });

  let checkedFor;
  conversation.addEventListener("change", () => {
    if (thread !== conversation.thread) changeThread();
    showButtons();
    const context = JSON.stringify([conversation.switch, conversation.messages.at(-1)?.revision]);
    if (context !== checkedFor) update();
    checkedFor = context;
  });
}

export const hasUnsent = () =>
  [{ ...current(), editing }, ...setAside.values(), ...conversation.outgoing.filter((each) => !each.trace)].some(
    (each) => hasContent(each) || hasContent(each.editing?.before ?? EMPTY),
  );

export function editMessage(message) {
  editing = { message, before: editing?.before ?? current() };
  put({ text: message.text, files: [] });
  draft.focus();
}

function endEdit() {
  const { before } = editing;
  editing = null;
  put(before);
  draft.focus();
}

const hasContent = ({ text, files }) => Boolean(text.trim() || files.length);

const current = () => ({ text: draft.value, files: attached() });

function put({ text, files }) {
  draft.value = text;
  byId("editing").hidden = !editing;
  byId("attach").disabled = Boolean(editing);
  setAttached(files);
  offerCommands();
}

function changeThread() {
  // What was typed while the page was loading belongs to its first conversation.
  if (editing || hasContent(current())) setAside.set(thread || conversation.thread, { ...current(), editing });
  thread = conversation.thread;
  // The list has no way back to a conversation without messages, so its draft opens in the next new one.
  const isNew = (id) => !conversation.threads.some((each) => each.id === id);
  const owner = isNew(thread) && !setAside.has(thread) ? [...setAside.keys()].find(isNew) : thread;
  editing = setAside.get(owner)?.editing ?? null;
  put(setAside.get(owner) ?? EMPTY);
  setAside.delete(owner);
}

function update(event) {
  showButtons();
  checkDraft({
    edits: Boolean(editing),
    hasFiles: attached().length + (editing?.message.files.length ?? 0) > 0,
    isPasted: event?.inputType === "insertFromPaste",
  });
}

function showButtons() {
  const isEmpty = !hasContent(current());
  const isAnswering = conversation.unanswered.some((each) => !each.hides);
  byId("send").disabled = isEmpty;
  byId("send").hidden = isEmpty && isAnswering;
  byId("stop").hidden = !isAnswering;
}

function onKey(event) {
  // Safari ends the composition before the Enter that ends it, which it marks with 229.
  if (isComposing || event.isComposing || event.keyCode === 229) return;
  // A phone's keyboard has no Shift+Enter, so there Enter starts a new line.
  const sends =
    event.ctrlKey || event.metaKey || !(event.shiftKey || matchMedia("(pointer: coarse)").matches);
  if (menuTakes(event)) return event.preventDefault();
  if (event.key === "Enter" && sends) send();
  else if (event.key === "Escape" && editing) endEdit();
  else if (event.key === "Escape") conversation.stop();
  else if (event.key === "ArrowUp" && !draft.value && conversation.lastQuestion)
    editMessage(conversation.lastQuestion);
  else return;
  event.preventDefault();
}

async function send() {
  if (stillReading()) await stillReading();
  const { text, files } = current();
  const [edited, sentIn] = [editing?.message, thread];
  const command = text.normalize("NFKC").match(NEW_OR_FORGET)?.[1].toLowerCase();
  if (!hasContent({ text, files })) return;
  if (text.length > limits.characters && [...text].length > limits.characters) {
    return toast(say("error_too_long", { limit: limits.characters.toLocaleString() }));
  }
  if (command === "forget" && !(await confirmErasing(say("confirm_forget")))) return;
  if (editing) endEdit();
  else put(command === "new" ? { text: "", files } : EMPTY);
  if (command === "new") return newConversation();
  const shown = { text: text.trim(), files: edited?.files ?? files, uploads: files, about: edited?.id };
  const sent = conversation.post("messages", { text, edits: edited?.id }, shown);
  scrollToEnd();
  await sent.catch((error) => {
    giveBack(sentIn, { text, files });
    showError(error);
  });
}

/** A message that was refused returns to its field, before whatever was typed since. */
function giveBack(sentIn, refused) {
  const since = sentIn === thread ? current() : (setAside.get(sentIn) ?? EMPTY);
  const both = {
    text: [refused.text, since.text].filter(Boolean).join("\n\n"),
    files: [...refused.files, ...since.files],
  };
  if (sentIn === thread) put(both);
  else setAside.set(sentIn, both);
}
