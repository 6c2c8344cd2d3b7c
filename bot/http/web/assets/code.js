// A block of code, with its copy button. Comments, strings, numbers and common keywords are coloured.

import { element, say, textButton } from "./dom.js";
import { copy } from "./feedback.js";
import { withPlaceholders } from "./placeholders.js";

const LONGEST_COLOURED = 20_000;
const NOT_CODE = /^(|text|txt|plain|plaintext|markdown|md|csv|tsv|log|email|diff|html|xml)$/i;
const COMMENT_MARKS = [
  [/^(sql|mysql|postgres(ql)?|sqlite|plsql|lua|haskell)$/i, "--"],
  [
    /^(py(thon)?|(ba|z)?sh|shell|console|ruby|rb|perl|r|ya?ml|toml|ini|dockerfile|makefile|powershell|nginx)$/i,
    "#",
  ],
  [/./, "//"],
];
const KEYWORDS =
  "and|as|async|await|break|by|case|catch|class|const|continue|create|def|delete|do|done|elif|else|end|except|" +
  "export|false|fi|finally|fn|for|from|func|function|group|if|import|in|insert|interface|into|join|let|new|nil|" +
  "none|not|null|on|or|order|private|public|raise|return|select|static|struct|switch|then|throw|true|try|" +
  "update|var|void|where|while|with|yield";

export function codeBlock(language, text) {
  const code = element("code", {}, coloured(language, text));
  const button = textButton("copy", say("copy_code"), () => copy(code.textContent, button));
  return element(
    "div",
    { class: "code" },
    element("div", { class: "code-bar" }, element("span", {}, language), button),
    element("pre", { tabindex: 0 }, code),
  );
}

function coloured(language, text) {
  if (NOT_CODE.test(language) || text.length > LONGEST_COLOURED) return withPlaceholders(text);
  const [, commentMark] = COMMENT_MARKS.find(([names]) => names.test(language));
  const tokens = new RegExp(
    String.raw`(?<comment>(?<!\S)${commentMark}.*)|(?<string>"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')` +
      String.raw`|\b(?:(?<number>\d[\d.]*)|(?<keyword>${KEYWORDS}))\b`,
    "gi",
  );
  const nodes = [];
  let reach = 0;
  for (const match of text.matchAll(tokens)) {
    const kind = Object.keys(match.groups).find((name) => match.groups[name]);
    nodes.push(withPlaceholders(text.slice(reach, match.index)));
    nodes.push(element("span", { class: kind }, withPlaceholders(match[0])));
    reach = match.index + match[0].length;
  }
  return [nodes, withPlaceholders(text.slice(reach))];
}
