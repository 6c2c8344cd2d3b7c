// One message of a conversation, as an element.

import { call } from "./api.js";
import { element, icon, iconButton, say, textButton } from "./dom.js";
import { copy, showError } from "./feedback.js";
import { link, showMarkdown } from "./markdown.js";
import { showValues, withPlaceholders, withValues } from "./placeholders.js";
import { clickablePreview } from "./preview.js";
import { showWhatLeft } from "./what_left.js";

const ICON_OF_ACTION = { retry: "retry", wrong: "flag" };
const MAIN_ACTIONS = ["send", "confirm", "proceed"];
const actionOf = (button) => button.data.split(":")[0];

/** `actions` has press(message, data), hide(message, words) and edit(message). */
export function messageElement(message, actions) {
  if (message.role === "user") return typedElement(message, () => actions.edit(message));
  if (message.fileName) return article("bot", fileElement(message));
  if (message.outcome) return article("bot", folded(message));
  if (message.preview) return article("bot", handOver(message, actions));
  return article("bot", answer(message, actions));
}

/** `edit` is left out for a message that is not yet answered. */
export function typedElement({ text, files }, edit) {
  const copyButton = iconButton("copy", say("copy_message"), () => copy(text, copyButton));
  const editButton = edit && iconButton("pen", say("edit"), edit);
  editButton?.classList.add("edit");
  return article("user", [
    files.length &&
      element(
        "ul",
        { class: "files" },
        files.map((file) => fileChip(file)),
      ),
    text && element("div", { class: "bubble plain" }, withPlaceholders(text)),
    element("div", { class: "tools" }, text && copyButton, editButton),
  ]);
}

export function progressElement() {
  const dots = element(
    "span",
    { class: "dots", role: "img", "aria-label": say("working") },
    [1, 2, 3].map(() => element("i")),
  );
  const made = article("bot", [
    element("div", { class: "prose" }),
    element("p", { class: "progress" }, dots, element("span", { class: "plain" })),
  ]);
  made.setAttribute("aria-busy", "true");
  return made;
}

export function showProgress(shown, { tree = [], note = "" }) {
  showMarkdown(shown.querySelector(".prose"), tree);
  shown.querySelector(".progress .plain").textContent = note;
}

export function fileChip({ name, size }, picture = icon("file"), ...more) {
  const [unit, count] = size < 2 ** 20 ? ["KB", Math.ceil(size / 1024)] : ["MB", (size / 2 ** 20).toFixed(1)];
  return element(
    "li",
    {},
    picture,
    element("bdi", { title: name }, name),
    element("small", {}, `${count} ${unit}`),
    more,
  );
}

function article(role, children) {
  const speaker = element("h2", { class: "for-readers" }, role === "user" ? say("you") : "Sluice");
  return element("article", { class: `message ${role}` }, speaker, children);
}

function body({ tree, text }) {
  if (tree) return showMarkdown(element("div", { class: "prose" }), tree);
  // Only Sluice's own sign-in links: the rest of a plain text can be anybody's words.
  const parts = text.split(/^(https?:\/\/[^\s/]+\/(?:chat|admin)\/login\?token=[\w-]+)$/m);
  return element(
    "div",
    { class: "plain" },
    parts.map((part, place) =>
      place % 2 && part.startsWith(`${location.origin}/`) ? link(part) : withPlaceholders(part),
    ),
  );
}

const notes = (message) =>
  message.notes.map((note) => element("p", { class: note.startsWith("⚠") ? "note warning" : "note" }, note));

const whatLeftButton = (message) =>
  textButton("eye", say("what_left"), () => showWhatLeft(message).catch(showError));

function buttonRows(message, rows, actions) {
  const button = ({ label, data }) => {
    const kind = MAIN_ACTIONS.includes(actionOf({ data })) ? "button primary" : "button";
    return element(
      "button",
      { type: "button", class: kind, "data-press": true, click: () => actions.press(message, data) },
      label,
    );
  };
  return rows.filter((row) => row.length).map((row) => element("div", { class: "buttons" }, row.map(button)));
}

function answer(message, actions) {
  const shown = body(message);
  const all = message.buttons.flat();
  const isTool = (button) => message.footer && actionOf(button) in ICON_OF_ACTION;
  // Rows matter where they form a table, as under /chats. An answer's few choices share one.
  const rows = message.hasTurn ? [all.filter((button) => !isTool(button))] : message.buttons;
  let values = {};

  async function toggleValues() {
    const isFilled = fillButton.getAttribute("aria-pressed") === "true";
    values = isFilled ? {} : await call("POST", "/fill", { message: message.id });
    fillButton.setAttribute("aria-pressed", !isFilled);
    showValues(shown, values);
  }

  const copyButton = iconButton("copy", say("copy_answer"), () =>
    copy(withValues(message.text, values), copyButton),
  );
  const fillButton = textButton("fill", say("fill_in"), () => toggleValues().catch(showError));
  fillButton.setAttribute("aria-pressed", false);
  fillButton.title = say("fill_in_help");
  const tools = all.filter(isTool).map((button) => {
    const made = iconButton(ICON_OF_ACTION[actionOf(button)], button.label, () =>
      actions.press(message, button.data),
    );
    made.dataset.press = actionOf(button);
    return made;
  });
  return [
    shown,
    notes(message),
    buttonRows(message, rows, actions),
    message.footer &&
      element(
        "p",
        { class: `footer zone ${message.zone}` },
        icon(message.zone),
        element("span", {}, message.footer),
      ),
    message.hasTurn &&
      element(
        "div",
        { class: "tools" },
        message.text && copyButton,
        tools,
        whatLeftButton(message),
        message.fillable && fillButton,
      ),
  ];
}

const handOver = (message, actions) =>
  element(
    "section",
    { class: "hand-over", "aria-label": say("hand_over") },
    element("div", { class: "heading" }, icon("shield"), body(message)),
    clickablePreview(message.preview, (words) => actions.hide(message, words)),
    notes(message),
    buttonRows(message, [message.buttons.flat()], actions),
  );

function folded(message) {
  const inside = message.preview
    ? element("div", { class: "masked" }, withPlaceholders(message.preview))
    : [
        body(message),
        notes(message),
        message.hasTurn && element("div", { class: "tools" }, whatLeftButton(message)),
      ];
  return element(
    "details",
    { class: "folded" },
    element("summary", {}, say(`outcome_${message.outcome}`)),
    inside,
  );
}

function fileElement({ fileName, text }) {
  function save() {
    // This type keeps a browser from ever opening the file as a page.
    const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
    element("a", { href, download: fileName }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  return element(
    "div",
    { class: "file" },
    element(
      "details",
      {},
      element("summary", {}, element("bdi", {}, fileName)),
      element("div", { class: "masked" }, text),
    ),
    textButton("download", say("download"), save),
  );
}
