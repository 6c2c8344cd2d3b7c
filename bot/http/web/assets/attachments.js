// Files for the next message, by picker, drag or paste. They stay in memory until it is sent.

import { byId, element, iconButton, say } from "./dom.js";
import { toast } from "./feedback.js";
import { fileChip } from "./message.js";

const SHOWN_AS_PICTURE = /^image\/(png|jpeg|gif|webp)$/;
let files = [];
let onChange;
let reading = null;

export const attached = () => files;

/** While files are being read, a promise of their end. */
export const stillReading = () => reading;

export function setAttached(chosen) {
  files = chosen;
  for (const picture of byId("attachments").querySelectorAll("img")) URL.revokeObjectURL(picture.src);
  byId("attachments").replaceChildren(...files.map(chip));
  onChange();
}

export function startAttachments(limits, changed) {
  onChange = changed;

  function add(offered) {
    const own = Promise.resolve(reading).then(() => read(offered));
    reading = own;
    return own.then(() => reading === own && (reading = null));
  }

  async function read(offered) {
    if (byId("attach").disabled) return toast(say("error_files_in_edit"));
    for (const file of offered) {
      if (file.size > limits.fileMegabytes * 2 ** 20) {
        toast(`${file.name}: ${say("error_file_too_large", { megabytes: limits.fileMegabytes })}`);
        continue;
      }
      // Read now: a folder cannot be read, and a file that changes on disk could not be sent later.
      const content = await file.arrayBuffer().catch(() => null);
      if (!content) toast(say("error_unreadable", { name: file.name }));
      else if (files.length >= limits.files)
        return toast(say("error_too_many_files", { most: limits.files }));
      else setAttached([...files, new File([content], file.name || "file", { type: file.type })]);
    }
    byId("draft").focus();
  }

  const picker = byId("picker");
  byId("attach").addEventListener("click", () => picker.click());
  picker.addEventListener("change", () => add([...picker.files]).then(() => (picker.value = "")));

  document.addEventListener("paste", (event) => {
    const { files: pasted, types } = event.clipboardData;
    // Word and Excel put a picture of the copied text beside the text.
    const isText = types.includes("text/html") && event.clipboardData.getData("text/plain").trim();
    if (!pasted.length || isText) return;
    event.preventDefault();
    add([...pasted]);
  });

  const onFiles = (type, handle) =>
    document.addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      handle(event);
    });
  onFiles("dragover", () => (byId("drop").hidden = false));
  onFiles("dragleave", (event) => (byId("drop").hidden = !event.relatedTarget));
  onFiles("drop", (event) => {
    byId("drop").hidden = true;
    add([...event.dataTransfer.files]);
  });
}

function chip(file) {
  const picture = SHOWN_AS_PICTURE.test(file.type)
    ? element("img", { src: URL.createObjectURL(file), alt: " " })
    : undefined;
  const remove = iconButton("close", say("remove_file", { name: file.name }), () => {
    setAttached(files.filter((each) => each !== file));
    byId("draft").focus();
  });
  return fileChip(file, picture, remove);
}
