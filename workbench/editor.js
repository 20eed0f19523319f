// A text area over a coloured copy of its text. The browser does the editing; the server says what
// each piece of the text is.

import { call, latest } from "./api.js";
import { fill, h } from "./dom.js";

/** @typedef {[kind: string, start: number, end: number]} Mark */

const INDENT = "  ";
const TOKENS = ["keyword", "function", "text", "constant", "comment"];
const PROBLEMS = ["error", "warning"];

export class Editor {
  area = h("textarea", { ariaLabel: "Rule file", spellcheck: false, wrap: "off", autocapitalize: "off" });
  /** Ranges in it follow its changes, so colours stay in place until the server's next answer. */
  #copy = new Text();
  #gutter = h("pre", { className: "gutter", ariaHidden: "true" });
  #notes = h("div", "notes");
  #current = h("div", "current");
  layers = h("div", "layers", this.#current, h("pre", { ariaHidden: "true" }, this.#copy), this.#notes, this.area);
  element = h("div", "editor", h("div", "sheet", this.#gutter, this.layers));
  #nextColours = latest();
  #lines = 0;
  #isStellar = true;

  /** @param {() => void} onEdit @param {() => void} onMove */
  constructor(onEdit, onMove) {
    this.area.addEventListener("input", () => {
      this.#mirror();
      onEdit();
    });
    this.area.addEventListener("selectionchange", () => {
      this.#current.style.setProperty("--line", String(this.line));
      onMove();
    });
    this.element.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.defaultPrevented || event.isComposing || this.area.readOnly) return;
      event.preventDefault();
      const before = this.text.slice(this.#startOf(this.line), this.cursor);
      const indent = (/^\s*/.exec(before)?.[0] ?? "") + (/[{[(]\s*$/.test(before) ? INDENT : "");
      this.replace(this.cursor, this.area.selectionEnd, `\n${indent}`);
    });
  }

  get text() {
    return this.area.value;
  }

  get cursor() {
    return this.area.selectionStart;
  }

  /** That of the cursor, from 1. */
  get line() {
    return this.text.slice(0, this.cursor).split("\n").length;
  }

  /** The selection, by the text of its line, so that it can be found in a copy of that line. */
  get position() {
    const start = this.#startOf(this.line);
    return { text: this.text.split("\n")[this.line - 1], start: this.cursor - start, end: this.area.selectionEnd - start };
  }

  /** Tells whether the cursor's line is that of the position. @param {{text: string, start: number, end: number}} position */
  restore({ text, start, end }) {
    if (this.position.text !== text) return false;
    const offset = this.#startOf(this.line);
    this.area.setSelectionRange(offset + start, offset + end);
    return true;
  }

  /** Does what a key would. @param {string} key */
  type(key) {
    const command = { Backspace: "delete", Delete: "forwardDelete", Enter: "insertLineBreak" }[key];
    document.execCommand(command ?? "insertText", false, key);
  }

  /** @param {string} text @param {{readOnly: boolean, isStellar: boolean}} kind */
  open(text, { readOnly, isStellar }) {
    this.area.readOnly = readOnly;
    this.#isStellar = isStellar;
    if (text === this.text && this.#lines > 0) return;
    this.area.value = text;
    this.area.setSelectionRange(0, 0);
    this.element.scrollTo(0, 0);
    this.#paint([...TOKENS, ...PROBLEMS], []);
    fill(this.#notes);
    this.#mirror();
  }

  /** @param {number} line */
  goTo(line) {
    const start = this.#startOf(line);
    this.area.focus({ preventScroll: true });
    this.area.setSelectionRange(start, start);
    this.#current.style.setProperty("--line", String(this.line));
    this.element.scrollTo(0, this.#current.offsetTop - this.element.clientHeight / 4);
  }

  /** @param {number} start @param {number} end @param {string} text */
  replace(start, end, text) {
    this.area.focus({ preventScroll: true });
    this.area.setSelectionRange(start, end);
    // It is the only way to change a text area that Undo knows of.
    document.execCommand("insertText", false, text);
  }

  /** Where a character is within `layers`. @param {number} offset */
  locate(offset) {
    const [inner] = this.#range(offset, offset + 1).getClientRects();
    const outer = this.layers.getBoundingClientRect();
    return { left: inner.left - outer.left, top: inner.bottom - outer.top };
  }

  /** @param {Mark[]} problems @param {{line: number, kind: string, text: string}[]} notes The first of a line is shown after it. */
  annotate(problems, notes) {
    this.#paint(PROBLEMS, problems);
    const lines = this.text.split("\n");
    const shown = new Map(notes.toReversed().map((note) => [note.line, note]));
    fill(this.#notes, [...shown.values()].map(({ line, kind, text }) => {
      const element = h("span", `note ${kind}`, text);
      element.style.setProperty("--line", String(line));
      element.style.left = `${(lines[line - 1]?.length ?? 0) + 3}ch`;
      return element;
    }));
  }

  /** @param {number} line */
  #startOf(line) {
    return this.text.split("\n").slice(0, line - 1).reduce((sum, text) => sum + text.length + 1, 0);
  }

  /** @param {number} start @param {number} end */
  #range(start, end) {
    const range = new Range();
    range.setStart(this.#copy, Math.min(start, this.#copy.length - 1));
    range.setEnd(this.#copy, Math.min(end, this.#copy.length));
    return range;
  }

  /** @param {string[]} kinds @param {Mark[]} marks */
  #paint(kinds, marks) {
    const highlights = new Map(kinds.map((kind) => [kind, new Highlight()]));
    for (const [kind, start, end] of marks) highlights.get(kind)?.add(this.#range(start, Math.max(end, start + 1)));
    for (const [kind, highlight] of highlights) CSS.highlights.set(kind, highlight);
  }

  async #mirror() {
    // The space gives an empty last line its height.
    const [old, text] = [this.#copy.data, `${this.text} `];
    const shorter = Math.min(old.length, text.length);
    let start = 0;
    while (start < shorter && old[start] === text[start]) start += 1;
    let kept = 0;
    while (start + kept < shorter && old.at(-1 - kept) === text.at(-1 - kept)) kept += 1;
    this.#copy.replaceData(start, old.length - start - kept, text.slice(start, text.length - kept));
    this.area.scrollTo(0, 0);

    const lines = text.split("\n").length;
    if (lines !== this.#lines) {
      this.#lines = lines;
      this.#gutter.textContent = Array.from({ length: lines }, (_, line) => line + 1).join("\n");
      fill(this.#notes);
    }
    const signal = this.#nextColours();
    if (this.#isStellar) this.#paint(TOKENS, await call("tokens", { text: this.text }, signal));
  }
}
