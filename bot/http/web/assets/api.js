// Requests to Sluice.

import { say } from "./dom.js";

export const csrf = document.querySelector("meta[name=csrf]").content;

/** Status 0 means that Sluice was not reached. */
export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }

  get mayPass() {
    return [0, 502, 503, 504].includes(this.status);
  }
}

export const randomId = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(12)), (byte) => byte.toString(16).padStart(2, "0")).join(
    "",
  );

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

const wellFormed = (_, value) =>
  typeof value === "string" ? value.replace(/\p{Surrogate}/gu, "\ufffd") : value;

async function request(method, path, body, signal) {
  const isFile = body instanceof Blob;
  const response = await fetch(`/chat/api${path}`, {
    method,
    signal,
    headers: {
      "X-CSRF-Token": csrf,
      "Content-Type": isFile ? "application/octet-stream" : "application/json",
    },
    body: isFile ? body : body && JSON.stringify(body, wellFormed),
  }).catch(() => null);
  if (!response) throw new ApiError(0, say("error_offline"));
  if (response.ok) return response;
  if (response.status === 401) dispatchEvent(new Event("signed-out"));
  const failure = await response.json().catch(() => null);
  const isOurs = failure?.error && response.status < 500;
  throw new ApiError(
    response.status,
    isOurs ? failure.error.message : say("error_failed", { status: response.status }),
  );
}

export async function call(method, path, body) {
  const response = await request(method, path, body);
  if (response.status === 204) return null;
  return response.json().catch(() => {
    throw new ApiError(0, say("error_offline"));
  });
}

/** Repeats the call while Sluice restarts or the network is down. */
export async function callUntilReached(method, path, body, signal) {
  for (;;) {
    signal?.throwIfAborted();
    try {
      return await call(method, path, body);
    } catch (error) {
      if (!error.mayPass) throw error;
      await pause(1000);
    }
  }
}

/** The server-sent events of one response. */
export async function* eventsOf(method, path, body, signal) {
  const reader = (await request(method, path, body, signal)).body
    .pipeThrough(new TextDecoderStream())
    .getReader();
  let unread = "";
  for (let chunk; !(chunk = await reader.read()).done; ) {
    const events = (unread + chunk.value).split("\n\n");
    unread = events.pop();
    for (const event of events) yield JSON.parse(event.slice("data: ".length));
  }
}
