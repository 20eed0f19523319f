// Unsaved edits. They outlast a change of screen, and are saved together, as they are tried together.

import { call } from "./api.js";

/** For each file, its text and what was on disk when it was opened.
 * @type {Map<string, {text: string, saved: RuleFile | null}>} */
const drafts = new Map();

/** Fires `change` when a file gains or loses its draft. */
export const changes = new EventTarget();

export const files = () => [...drafts.keys()];

/** @param {string} file */
export const get = (file) => drafts.get(file);

/** @returns {Drafts} */
export const texts = () => Object.fromEntries([...drafts].map(([file, { text }]) => [file, text]));

/** @param {string} file @param {string} text @param {RuleFile | null} saved Ignored if there is a draft. */
export function set(file, text, saved) {
  const draft = { saved, ...drafts.get(file), text };
  const before = drafts.size;
  if (text === draft.saved?.text) drafts.delete(file);
  else drafts.set(file, draft);
  if (drafts.size !== before) changes.dispatchEvent(new Event("change"));
}

/** @param {string} file */
export function discard(file) {
  drafts.delete(file);
  changes.dispatchEvent(new Event("change"));
}

/** Nothing may be edited until it ends. */
export async function save() {
  const versions = [...drafts].flatMap(([file, { saved }]) => (saved?.version ? [[file, saved.version]] : []));
  await call("save", { drafts: texts(), versions: Object.fromEntries(versions) });
  files().forEach(discard);
}

addEventListener("beforeunload", (event) => {
  if (drafts.size) event.preventDefault();
});
