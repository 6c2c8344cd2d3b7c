// As you type: marks the private parts of the draft, and says where it would go.

import { eventsOf } from "./api.js";
import { conversation } from "./conversation.js";
import { byId, element, icon, say } from "./dom.js";

const PAUSE = 110;
// A long draft costs more to check, so it waits for a longer pause.
const CHARACTERS_A_MILLISECOND = 200;
// While the judge gives way to answers, the line about an earlier text must not stay.
const LONGEST_STALE_LINE = 1500;
const LONGEST_MARKED = 50_000;
const ICONS = {
  cloud: "cloud",
  masked: "cloud",
  hand_over: "shield",
  ask: "shield",
  general: "shield",
  hide: "shield",
  local: "local",
};
const draft = byId("draft");
const layer = byId("marks");
const line = byId("destination");

let text = "";
/** Each [start, end, kind], in the offsets of `text`. */
let marks = [];
/** The last draft for which the marks hold what the judge found. */
let judgedText = "";
let timer;
let staleTimer;
let connection;

draft.addEventListener("scroll", () => (layer.scrollTop = draft.scrollTop));

/** Call it whenever the draft, or anything that decides where it goes, has changed. */
export function checkDraft({ edits, hasFiles, isPasted }) {
  const hasChanged = draft.value !== text;
  marks = moved(marks, text, draft.value);
  text = draft.value;
  if (!text.trim()) judgedText = "";
  drawMarks();
  clearTimeout(timer);
  connection?.abort();
  if (!text.trim()) return showLine(hasFiles ? "files" : null);
  // The old line would speak of a text that is no longer there.
  if (hasChanged) line.setAttribute("aria-busy", "true");
  clearTimeout(staleTimer);
  staleTimer = setTimeout(() => showLine("unknown"), LONGEST_STALE_LINE);
  const pause = PAUSE + Math.min(text.length, LONGEST_MARKED) / CHARACTERS_A_MILLISECOND;
  timer = setTimeout(() => check(edits, hasFiles), isPasted ? 0 : pause);
}

async function check(edits, hasFiles) {
  const { signal } = (connection = new AbortController());
  const checked = text.slice(0, LONGEST_MARKED);
  const body = { text: checked, edits, changed: changedPart(judgedText, checked) };
  let last = {};
  let isClosed = false;
  try {
    for await (const forecast of eventsOf("POST", `/threads/${conversation.thread}/check`, body, signal)) {
      if (signal.aborted) return;
      const found = inUtf16(forecast.marks, checked);
      if (forecast.judged !== "nothing") judgedText = checked;
      // Until the judge has read it all, its marks from before stay, and do not flicker.
      const earlier = forecast.judged === "all" ? [] : marks;
      marks = [
        ...found,
        ...earlier.filter(([start, end]) => !found.some(([from, to]) => from < end && start < to)),
      ];
      marks.sort((one, other) => one[0] - other[0]);
      drawMarks();
      last = forecast;
      if (JSON.stringify(forecast.switch) !== JSON.stringify(conversation.switch)) conversation.refresh();
      // Only a closed switch is known before the judge reads, and only that holds whatever a file says.
      isClosed ||= forecast.judged === "nothing" && forecast.destination === "local";
      if (forecast.destination) showDestination(forecast, hasFiles && !isClosed);
    }
  } catch {
    // The check is advice. The message is judged when it is sent, whatever happens here.
  }
  if (!signal.aborted && !last.destination) showLine("unknown");
}

function showDestination({ destination, reason }, hasFiles) {
  const awaitsFiles = hasFiles && destination !== "command";
  const kinds = [...new Set(marks.map(([, , kind]) => say(`kind_${kind}`)))];
  const marked = kinds.length ? say("marked", { kinds: kinds.join(say("between_items")) }) : "";
  showLine(awaitsFiles ? "files" : destination, awaitsFiles ? "" : reason, marked);
}

function showLine(destination, reason = "", marked = "") {
  const words = destination ? say(`destination_${destination}`) : "";
  line.removeAttribute("aria-busy");
  clearTimeout(staleTimer);
  // A screen reader repeats the line at every change.
  if (line.textContent === (words && `${words} ${reason} ${marked}`)) return;
  line.dataset.destination = destination ?? "";
  if (!destination) return line.replaceChildren();
  const said = [
    element("strong", {}, words),
    ` ${reason} `,
    element("span", { class: "for-readers" }, marked),
  ];
  line.replaceChildren(icon(ICONS[destination] ?? "info"), element("span", {}, said));
}

/** The marks lie on a copy of the text, behind the field. */
function drawMarks() {
  const nodes = [];
  let reach = 0;
  for (const [start, end, kind] of marks) {
    nodes.push(text.slice(reach, start), element("mark", { "data-kind": kind }, text.slice(start, end)));
    reach = end;
  }
  // The copy also gives the field its height, so a last empty line must count.
  layer.replaceChildren(element("span", {}, nodes, text.slice(reach, LONGEST_MARKED), "\u200b"));
  layer.scrollTop = draft.scrollTop;
}

/** How much of the start, and of the end, two texts share. */
function sharedEnds(before, after) {
  const shortest = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < shortest && before[head] === after[head]) head++;
  while (tail < shortest - head && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  return [head, tail];
}

/** Its start and end, in characters. Null if nothing has changed. */
function changedPart(before, after) {
  const [head, tail] = sharedEnds(before, after);
  return before === after ? null : [head, after.length - tail].map((at) => [...after.slice(0, at)].length);
}

/** Marks before and after an edit follow their text. One that the edit touches goes. */
function moved(old, before, after) {
  const [head, tail] = sharedEnds(before, after);
  const shift = after.length - before.length;
  return old.flatMap(([start, end, kind]) => {
    if (end <= head) return [[start, end, kind]];
    return start >= before.length - tail ? [[start + shift, end + shift, kind]] : [];
  });
}

/** Sluice counts characters, and JavaScript counts an emoji as two. */
function inUtf16(found, checked) {
  const offsets = [0];
  for (const character of checked) offsets.push(offsets.at(-1) + character.length);
  return found.map(([start, end, kind]) => [offsets[start], offsets[end], kind]);
}
