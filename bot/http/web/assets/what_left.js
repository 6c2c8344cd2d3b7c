// The dialog that shows exactly what a cloud was sent for one answer.

import { call } from "./api.js";
import { byId, element, hasText, icon, say } from "./dom.js";
import { withPlaceholders } from "./placeholders.js";

export async function showWhatLeft(message) {
  const { calls, why } = await call("POST", "/what-left", { message: message.id });
  const nothing = element("p", { class: "zone local" }, icon("local"), say("nothing_left"));
  const reasons = element(
    "details",
    { open: !calls.length },
    element("summary", {}, say("why")),
    element("p", { class: "plain" }, why),
  );
  byId("what-left-body").replaceChildren(...(calls.length ? calls.map(sentCall) : [nothing]), reasons);
  byId("what-left").showModal();
}

function sentCall({ worker, at, messages }) {
  const time = new Date(at * 1000).toLocaleString(document.documentElement.lang);
  const heading = element("h3", { class: "zone cloud" }, icon("cloud"), say("sent_to", { worker, time }));
  return element("section", { class: "call" }, heading, messages.map(sentMessage));
}

const sentMessage = ({ role, content }) =>
  element(
    "details",
    { open: role !== "system" },
    element("summary", {}, hasText(`role_${role}`) ? say(`role_${role}`) : role),
    element("div", { class: "masked" }, withPlaceholders(content)),
  );

byId("what-left").addEventListener("close", () => byId("what-left-body").replaceChildren());
