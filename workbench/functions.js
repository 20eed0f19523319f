// The reference of functions, with examples that can be changed and run.

import { call, latest, onRefusal } from "./api.js";
import { fill, form, h, input, markdown, moveWithArrows, notice } from "./dom.js";
import { changed, go, remember } from "./route.js";

/** @param {Reference} entry */
const nameOf = ({ signature }) => signature.split("(")[0];

/** @param {Reference["examples"][number]} example @param {HTMLTextAreaElement} event */
function runnable({ source, result, fails }, event) {
  const expression = input("Expression", { value: source, className: "mono grow" });
  const output = h("output", {}, h("code", "dim", result !== null && (fails ? `fails: ${result}` : result)));
  const nextRun = latest();
  const run = async () => {
    const value = await call("evaluate", { expression: expression.value, event: event.value || "{}" }, nextRun())
      .catch(onRefusal(({ message }) => fill(output, notice("error", message))));
    if (value !== undefined) fill(output, h("code", "is-true", value));
  };
  return h("div", "example", form("toolbar", run, expression, h("button", {}, "Run")), output);
}

/** @returns {View} */
export function functionsView() {
  const search = input("Search functions", { type: "search", className: "wide" });
  const list = h("div", "scroll");
  const article = h("article", "reference");
  const event = h("textarea", { className: "mono wide", rows: 3, ariaLabel: "Event", placeholder: '{"user": "root"}', spellcheck: false });
  const entries = call("functions", {});
  /** @type {Reference[]} */
  let matching = [];

  /** @param {Reference[]} all @param {Reference | undefined} chosen */
  function drawList(all, chosen) {
    const words = search.value.toLowerCase().split(/\s+/);
    /** @param {string} text */
    const hasAll = (text) => words.every((word) => text.toLowerCase().includes(word));
    const byName = all.filter((entry) => hasAll(nameOf(entry)));
    matching = [...new Set([...byName, ...all.filter(({ subject, signature, doc }) => hasAll(`${subject} ${signature} ${doc}`))])];
    const links = matching.flatMap((entry, position) => [
      entry.subject !== matching[position - 1]?.subject && h("h3", {}, entry.subject),
      h("a", { className: "mono cut", href: link(entry), ariaCurrent: String(entry === chosen) }, nameOf(entry)),
    ]);
    fill(list, links, matching.length === 0 && h("p", "none", "No function matches."));
    moveWithArrows(list, "a", "ArrowUp", "ArrowDown");
  }

  /** An aggregate may have the name of a function. @param {Reference} entry */
  const link = (entry) => changed({ name: nameOf(entry), kind: entry.runs ? null : "aggregate" });

  // What is typed before the reference has arrived counts too.
  search.addEventListener("input", () => remember({ search: search.value }));
  async function openFirst() {
    await entries;
    if (matching.length > 0) go(link(matching[0]));
  }

  return {
    element: h("div", "split",
      h("aside", { className: "outline", ariaLabel: "Functions" }, form("", openFirst, search), list),
      h("div", "page", article)),
    async show(parameters) {
      search.value = parameters.get("search") ?? "";
      const all = await entries;
      const chosen = all.find((entry) => nameOf(entry) === parameters.get("name") && entry.runs !== parameters.has("kind")) ?? all[0];
      search.oninput = () => drawList(all, chosen);
      const hadFocus = list.contains(document.activeElement);
      drawList(all, chosen);
      const current = list.querySelector("[aria-current=true]");
      current?.scrollIntoView({ block: "nearest" });
      if (hadFocus && current instanceof HTMLElement) current.focus();
      const { subject, signature, doc, examples, runs } = chosen;
      const tried = examples.length > 0 ? examples : [{ source: signature, result: null, fails: false }];
      fill(article, h("p", "dim", subject), h("h2", "mono", signature), markdown(doc), h("h3", {}, "Examples"), runs
        ? [...tried.map((example) => runnable(example, event)), h("h3", {}, "An event for them to read, as JSON"), event]
        : [...examples.map(({ source }) => h("pre", "source", source)), h("p", "dim", "An aggregate runs only in a tracker.")]);
    },
  };
}
