// Short notices, confirmations and the clipboard.

import { byId, element, icon, say } from "./dom.js";

let toastTimer;

export function toast(text) {
  byId("toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => byId("toast").replaceChildren(), 4000 + text.length * 40);
}

export const showError = (error) => toast(error.message);

/** For screen readers alone. */
export const announce = (text) => byId("announcer").replaceChildren(element("p", {}, text));

export function confirmErasing(question) {
  const dialog = byId("confirm");
  byId("confirm-text").textContent = question;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true });
  });
}

export async function copy(text, button) {
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    // Over plain HTTP, a browser offers only the older way.
    const fill = (event) => {
      event.clipboardData.setData("text/plain", text);
      event.preventDefault();
    };
    document.addEventListener("copy", fill);
    const isCopied = document.execCommand("copy");
    document.removeEventListener("copy", fill);
    if (!isCopied) return toast(say("error_copy"));
  }
  announce(say("copied"));
  button.firstChild.replaceWith(icon("check"));
  setTimeout(() => button.firstChild.replaceWith(icon("copy")), 1500);
}
