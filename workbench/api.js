// Calls to the server.

const TOKEN = "sidereal.token";

/** A call that the server has refused, or that never reached it. */
export class Refusal extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** Moves the token out of the address, so that a bookmark or a screenshot does not hold it. */
export function keepToken() {
  const token = new URLSearchParams(location.search).get("token");
  if (token === null) return;
  localStorage.setItem(TOKEN, token);
  history.replaceState(null, "", location.pathname + location.hash);
}

/** @param {string} path @param {BodyInit} body @param {AbortSignal} [signal] */
async function post(path, body, signal) {
  const headers = { Authorization: `Bearer ${localStorage.getItem(TOKEN)}` };
  const response = await fetch(`api/${path}`, { method: "POST", headers, body, signal }).catch(() => {
    signal?.throwIfAborted();
    throw new Refusal(0, "The server does not answer. Is `sidereal serve` still running?");
  });
  if (!response.ok) throw new Refusal(response.status, (await response.text()).trim());
  const answer = await response.json();
  signal?.throwIfAborted();
  return answer;
}

/**
 * @template {keyof Calls} Name
 * @param {Name} name @param {Calls[Name][0]} question @param {AbortSignal} [signal]
 * @returns {Promise<Calls[Name][1]>}
 */
export function call(name, question, signal) {
  return post(name, JSON.stringify(question), signal);
}

/**
 * @param {"log" | "feed"} kind @param {File} file @param {Record<string, string>} [options]
 * @returns {Promise<{summary: string, warnings: string[]}>}
 */
export function upload(kind, file, options = {}) {
  return post(`upload/${kind}?${new URLSearchParams({ ...options, name: file.name })}`, file);
}

/** Gives a function whose every call aborts the signal of the one before. The server then stops too. */
export function latest() {
  let controller = new AbortController();
  return () => {
    controller.abort();
    controller = new AbortController();
    return controller.signal;
  };
}

/** Whether a newer question has taken the place of the one that failed. @param {unknown} error */
export function isAborted(error) {
  return error instanceof DOMException && error.name === "AbortError";
}

/** For `catch`: hands a refusal to `show`, and lets any other error go on.
 * @param {(refusal: Refusal) => void} show @returns {(error: unknown) => undefined} */
export function onRefusal(show) {
  return (error) => {
    if (!(error instanceof Refusal)) throw error;
    show(error);
  };
}
