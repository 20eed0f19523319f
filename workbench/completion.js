// The list of words that fit at the cursor.

import { latest } from "./api.js";
import { fill, h, markdown } from "./dom.js";

const MAX_SHOWN = 50;

/**
 * @param {import("./editor.js").Editor} editor
 * @param {(offset: number, signal: AbortSignal) => Promise<Calls["complete"][1]>} ask
 */
export function addCompletion(editor, ask) {
  const list = h("ul", { role: "listbox", ariaLabel: "Completions" });
  const description = h("div", "description");
  const popup = h("div", { className: "completions", hidden: true }, list, description);
  const nextQuestion = latest();
  /** @type {Calls["complete"][1] | null} */
  let offer = null;
  /** @type {Completion[]} */
  let matches = [];
  let chosen = 0;
  /** Until the list is asked for or moved in, Enter still starts a new line. */
  let isWanted = false;
  let isAsking = false;

  function close() {
    nextQuestion();
    offer = null;
    isWanted = false;
    isAsking = false;
    popup.hidden = true;
  }

  /** @param {Completion} item */
  function accept({ text }) {
    const start = offer?.start ?? editor.cursor;
    editor.replace(start, editor.cursor, text);
    close();
  }

  function draw() {
    if (!offer) return;
    const typed = editor.text.slice(offer.start, editor.cursor);
    const lower = typed.toLowerCase();
    /** @param {Completion} item */
    const rank = ({ text }) => [text.startsWith(typed), text.toLowerCase().startsWith(lower), true].indexOf(true);
    const fitting = offer.items.filter(({ text }) => text !== typed && text.toLowerCase().includes(lower));
    matches = fitting.sort((a, b) => rank(a) - rank(b)).slice(0, MAX_SHOWN);
    popup.hidden = matches.length === 0;
    if (popup.hidden) return;
    chosen = (chosen + matches.length) % matches.length;
    fill(list, matches.map((item, position) => h("li",
      { role: "option", ariaSelected: String(position === chosen), onclick: () => accept(item) },
      h("span", "cut", item.text), h("span", "dim", item.kind))));
    const { detail, markdown: text } = matches[chosen];
    fill(description, detail !== null && h("code", {}, detail), markdown(text ?? ""));
    const { left, top } = editor.locate(offer.start);
    const room = editor.element.scrollLeft + editor.element.clientWidth - editor.layers.offsetLeft;
    popup.style.left = `${Math.max(0, Math.min(left, room - popup.offsetWidth - 8))}px`;
    popup.style.top = `${top + 4}px`;
    list.children[chosen].scrollIntoView({ block: "nearest" });
  }

  async function open() {
    isAsking = true;
    offer = await ask(editor.cursor, nextQuestion());
    isAsking = false;
    chosen = 0;
    draw();
  }

  editor.layers.append(popup);
  popup.addEventListener("mousedown", (event) => event.preventDefault());
  for (const name of ["blur", "mousedown"]) editor.area.addEventListener(name, close);
  editor.area.addEventListener("input", (event) => {
    const isLetter = event instanceof InputEvent && /^[\w.]$/.test(event.data ?? "");
    const isWithin = offer !== null && event instanceof InputEvent && event.inputType === "deleteContentBackward" && editor.cursor > offer.start;
    chosen = 0;
    if (!isLetter && !isWithin) close();
    else if (offer) draw();
    else if (!isAsking && /\D/.test(editor.text[editor.cursor - 1])) open();
  });
  editor.area.addEventListener("keydown", (event) => {
    const { key } = event;
    if (key === " " && event.ctrlKey && !editor.area.readOnly) {
      isWanted = true;
      open();
    } else if (popup.hidden || event.altKey) {
      if (/^(Arrow|Home|End|Page)/.test(key)) close();
      return;
    } else if (key === "ArrowDown" || key === "ArrowUp") {
      isWanted = true;
      chosen += key === "ArrowDown" ? 1 : -1;
      draw();
    } else if (key === "Tab" || (key === "Enter" && isWanted)) {
      accept(matches[chosen]);
    } else if (/^(Escape|Arrow|Home|End|Page)/.test(key)) {
      close();
      if (key !== "Escape") return;
    } else {
      return;
    }
    event.preventDefault();
  });
}
