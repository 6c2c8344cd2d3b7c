// The stream that tells the page of news.
//
// A browser opens six connections to one host, so a stream for each tab would block the seventh.
// One visible tab holds the stream, and passes its events on to the others.

import { csrf, eventsOf, pause } from "./api.js";

// Sluice sends a ping every 20 seconds. Without one, the connection has died unnoticed.
const SILENCE = 50_000;

export function followEvents(onEvent) {
  const name = `sluice-${csrf.slice(0, 8)}`;
  const otherTabs = navigator.locks && new BroadcastChannel(name);
  let visit;

  function tell(event) {
    onEvent(event);
    otherTabs?.postMessage(event);
  }

  async function listen(hidden) {
    while (!hidden.aborted) {
      const connection = new AbortController();
      const end = () => connection.abort();
      let watchdog = setTimeout(end, SILENCE);
      hidden.addEventListener("abort", end);
      try {
        for await (const event of eventsOf("GET", "/events", undefined, connection.signal)) {
          clearTimeout(watchdog);
          watchdog = setTimeout(end, SILENCE);
          tell(event);
        }
      } catch (error) {
        if (error.status === 401) return tell({ type: "signed_out" });
      } finally {
        clearTimeout(watchdog);
        hidden.removeEventListener("abort", end);
      }
      if (!hidden.aborted) tell({ type: "lost" });
      await pause(hidden.aborted ? 0 : 700);
    }
  }

  function followWhileVisible() {
    visit?.abort();
    if (document.hidden) return;
    const { signal } = (visit = new AbortController());
    if (otherTabs) navigator.locks.request(name, { signal }, () => listen(signal)).catch(() => {});
    else listen(signal);
    onEvent({ type: "changed" });
  }

  otherTabs?.addEventListener("message", ({ data }) => {
    if (!document.hidden || data.type === "signed_out") onEvent(data);
  });
  document.addEventListener("visibilitychange", followWhileVisible);
  followWhileVisible();
}
