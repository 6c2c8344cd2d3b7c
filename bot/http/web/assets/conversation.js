// The open conversation's data: what Sluice holds, and what is still on its way there.

import { call, callUntilReached, randomId } from "./api.js";
import { say } from "./dom.js";
import { showError } from "./feedback.js";

/** Fires "change" whenever its data has changed. */
class Conversation extends EventTarget {
  thread = "";
  isLoaded = false;
  messages = [];
  /** Accepted by Sluice, and not yet answered. */
  waiting = [];
  /** Not yet accepted, in any conversation. */
  outgoing = [];
  threads = [];
  switch = null;
  language = document.documentElement.lang;

  #known = new Map();
  #reading = Promise.resolve();
  #nextRead = null;
  #retryTimer;
  #sending = Promise.resolve();
  #progress = new Map();

  open(thread) {
    Object.assign(this, { thread, isLoaded: false, messages: [], waiting: [] });
    this.#known = new Map();
    this.changed();
    return this.refresh();
  }

  changed() {
    this.dispatchEvent(new Event("change"));
  }

  /** Reads run one at a time, and all calls during one share the next. */
  refresh() {
    this.#nextRead ??= this.#reading.then(() => {
      this.#reading = this.#nextRead;
      this.#nextRead = null;
      return this.#read().catch((error) => error.mayPass && this.#retryLater());
    });
    return this.#nextRead;
  }

  noteProgress(trace, progress) {
    this.#progress.set(trace, progress);
    const waiting = this.waiting.find((each) => each.trace === trace);
    if (!waiting) return;
    waiting.progress = progress;
    this.changed();
  }

  /**
   * Hands something to Sluice, after all that was handed in before it: a /local must not be overtaken.
   * Only what `overtakes` goes at once.
   * `shown` is how it looks meanwhile, as an item of `waiting` does. Its files are uploaded first.
   */
  post(action, body, shown = {}) {
    const item = {
      thread: this.thread,
      key: randomId(),
      text: "",
      files: [],
      at: Infinity,
      progress: {},
      ...shown,
    };
    const { signal } = (item.withdrawal = new AbortController());
    const path = `/threads/${item.thread}`;
    this.outgoing.push(item);
    this.changed();
    const earlier = this.#sending;
    const sent = (item.overtakes ? Promise.resolve() : earlier).then(async () => {
      try {
        const files = [];
        for (const file of item.uploads ?? []) {
          files.push({
            name: file.name.slice(-255),
            ...(await callUntilReached("POST", `${path}/files`, file, signal)),
          });
        }
        item.trace = (
          await callUntilReached("POST", `${path}/${action}`, { ...body, key: item.key, files }, signal)
        ).trace;
        await this.refresh();
      } finally {
        this.outgoing.splice(this.outgoing.indexOf(item), 1);
        this.changed();
      }
    });
    this.#sending = Promise.allSettled([earlier, sent]).then(() => {});
    return sent;
  }

  /** All that is unanswered in this conversation, in order. */
  get unanswered() {
    const arrived = new Set([...this.waiting, ...this.messages].map((each) => each.key));
    const own = this.outgoing.filter((each) => each.thread === this.thread && !each.quiet);
    return [...this.waiting, ...own.filter((each) => !arrived.has(each.key))];
  }

  get lastQuestion() {
    const last = this.messages.findLast((each) => each.isQuestion);
    return last?.hasTurn && !this.unanswered.length ? last : null;
  }

  /** A message whose files are still uploading is not sent at all. Words that were clicked are still hidden. */
  async stop() {
    const { thread } = this;
    for (const each of this.unanswered) if (!each.hides) each.withdrawal?.abort(new Error(say("not_sent")));
    await this.#sending;
    const answers = thread === this.thread ? this.waiting.filter((each) => !each.hides) : [];
    for (const { trace } of answers.toReversed()) {
      await call("POST", `/threads/${thread}/stop`, { key: randomId(), trace }).catch(showError);
    }
  }

  #retryLater() {
    clearTimeout(this.#retryTimer);
    this.#retryTimer = setTimeout(() => this.refresh(), 2000);
  }

  async #read(isWhole = false) {
    const [thread, known] = [this.thread, this.#known];
    const since = isWhole ? 0 : this.messages.reduce((most, each) => Math.max(most, each.revision), 0);
    this.#progress.clear();
    const { order, messages, waiting, ...rest } = await call("GET", `/threads/${thread}?since=${since}`);
    if (known !== this.#known) return;
    for (const message of messages) known.set(message.id, message);
    // After a restore from a backup, revisions start lower again.
    if (!isWhole && order.some(([id, revision]) => known.get(id)?.revision !== revision))
      return this.#read(true);
    Object.assign(this, rest, { isLoaded: true });
    this.messages = order.map(([id]) => known.get(id)).filter(Boolean);
    this.#known = new Map(this.messages.map((each) => [each.id, each]));
    this.waiting = waiting.filter((each) => !this.messages.some((message) => message.key === each.key));
    for (const each of this.waiting) each.progress = this.#progress.get(each.trace) ?? each.progress;
    this.changed();
  }
}

export const conversation = new Conversation();
