// Building the page. Text only ever becomes text nodes.

/** @typedef {Node | string | false | null | undefined} Child */

/** @param {Element} parent @param {...(Child | Child[])} children */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.flat().filter((child) => child !== false && child !== null && child !== undefined));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Partial<HTMLElementTagNameMap[Tag]>} [properties] Text is short for `className`.
 * @param {...(Child | Child[])} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, typeof properties === "string" ? { className: properties } : properties);
  fill(element, ...children);
  return element;
}

/** @param {string} label @param {() => unknown} action @param {string} [className] */
export function button(label, action, className = "") {
  return h("button", { type: "button", className, onclick: action }, label);
}

/** @param {string} label @param {Partial<HTMLInputElement>} [properties] */
export function input(label, properties = {}) {
  return h("input", { ariaLabel: label, placeholder: label, spellcheck: false, autocomplete: "off", ...properties });
}

/** @param {string} className @param {() => unknown} submit @param {...(Child | Child[])} children */
export function form(className, submit, ...children) {
  const element = h("form", className, ...children);
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    submit();
  });
  return element;
}

/** @param {[title: string, className?: string][]} columns @param {HTMLElement[]} rows */
export function table(columns, rows) {
  const titles = columns.map(([title, className = ""]) => h("th", { className, scope: "col" }, title));
  const body = h("tbody", {}, rows);
  moveWithArrows(body, "tr.opens", "ArrowUp", "ArrowDown");
  return h("table", "grid", h("thead", {}, h("tr", {}, titles)), body);
}

/** A row that a click or Enter opens. @param {() => unknown} open @param {...Child} cells */
export function row(open, ...cells) {
  const element = h("tr", "opens", ...cells);
  element.addEventListener("click", ({ target }) => {
    if (target instanceof Element && !target.closest("a, button")) open();
  });
  element.addEventListener("keydown", ({ key, target }) => {
    if (key === "Enter" && target === element) open();
  });
  return element;
}

/**
 * Makes a list one stop for Tab, within which two keys move.
 * @param {HTMLElement} list @param {string} selector @param {string} back @param {string} forward
 */
export function moveWithArrows(list, selector, back, forward) {
  const items = [...list.querySelectorAll(selector)].filter((item) => item instanceof HTMLElement);
  items.forEach((item, position) => {
    item.tabIndex = position === 0 ? 0 : -1;
    item.addEventListener("keydown", (event) => {
      const step = { [back]: -1, [forward]: 1 }[event.key];
      if (step === undefined) return;
      event.preventDefault();
      items[position + step]?.focus();
    });
  });
}

/** Text with code between backticks, as messages and the reference have it. @param {string} text */
export function prose(text) {
  return text.split(/`([^`]+)`/).map((piece, position) => (position % 2 ? h("code", {}, piece) : piece));
}

/** Paragraphs and fenced code. @param {string} text */
export function markdown(text) {
  return text.split(/^`{3,}.*$/m).flatMap((piece, position) => {
    if (position % 2) return [/** @type {HTMLElement} */ (h("pre", "source", piece.trim()))];
    return piece.split("\n\n").filter((it) => it.trim()).map((it) => h("p", {}, prose(it)));
  });
}

/** @param {"error" | "warning" | "info"} kind @param {string} message @param {...Child} more */
export function notice(kind, message, ...more) {
  const role = kind === "error" ? "alert" : "status";
  return h("div", { className: `notice ${kind}`, role }, h("span", {}, prose(message)), ...more);
}

/** @param {string} title @param {string} advice @param {...Child} actions */
export function empty(title, advice, ...actions) {
  return h("div", "empty", h("h2", {}, title), h("p", {}, prose(advice)), ...actions);
}

/** @param {string} message @param {"info" | "error"} [kind] */
export function toast(message, kind = "info") {
  const element = notice(kind, message);
  element.classList.add("toast");
  document.querySelector(".toast")?.remove();
  document.body.append(element);
  setTimeout(() => element.remove(), kind === "error" ? 8000 : 4000);
}

/**
 * A dialog that stays open, with the message, if `submit` fails.
 * @param {string} title @param {Child[]} body @param {[label: string, submit: () => unknown]} [action]
 */
export function dialog(title, body, action) {
  const failure = h("div");
  const confirm = action && h("button", "primary", action[0]);
  const submit = async () => {
    if (confirm) confirm.disabled = true;
    try {
      await action?.[1]();
      element.close();
    } catch (error) {
      fill(failure, notice("error", error instanceof Error ? error.message : String(error)));
      if (confirm) confirm.disabled = false;
    }
  };
  const buttons = h("footer", {}, button(action ? "Cancel" : "Close", () => element.close()), confirm);
  /** @type {HTMLDialogElement} */
  const element = h("dialog", { ariaLabel: title }, form("", submit, h("h2", {}, title), body, failure, buttons));
  element.addEventListener("close", () => element.remove());
  document.body.append(element);
  element.showModal();
}

/** @param {string} label @param {HTMLElement} control */
export function labelled(label, control) {
  return h("label", "labelled", h("span", {}, label), control);
}
