// A sensor's rules, trackers and tests, with how often each fired.

import { button, fill, h, input, moveWithArrows } from "./dom.js";
import { counted, fileName, number } from "./format.js";
import { changed } from "./route.js";

/** A sensor may have thousands of Sigma rules, so a section starts with its busiest and grows on request. */
const FIRST_SHOWN = 25;
const MORE_SHOWN = 200;

/** @type {[title: string, kinds: string[]][]} */
const SECTIONS = [
  ["Failing", ["field", "sensor"]],
  ["Rules", ["alert", "triage"]],
  ["Sigma rules", ["sigma"]],
  ["Threat marks", ["mark"]],
  ["Trackers", ["track"]],
  ["Suppressions", ["suppress"]],
  ["Tests", ["test"]],
  ["Constants", ["const"]],
];

/** What there is to say of an item after its name. @param {Item} item @param {TestResult[]} tests */
export function status({ kind, name, hits, errors }, tests) {
  if (errors > 0) return { kind: "error", short: `${number(errors)} ✕`, text: `failed on ${counted(errors, "event")}` };
  if (hits !== null) return { kind: hits ? "hits" : "faint", short: number(hits), text: counted(hits, kind === "track" ? "finding" : "hit") };
  const result = kind === "test" && tests.find((test) => test.name === name);
  if (!result) return null;
  const passes = result.failures.length + result.errors.length === 0;
  return passes ? { kind: "passes", short: "✓", text: "passes" } : { kind: "error", short: "✕", text: "fails" };
}

export function outlinePane() {
  const search = input("Find a rule", { type: "search", className: "wide" });
  const list = h("div", "scroll");
  /** @type {Map<string, number>} */
  const limits = new Map();

  /** @param {Item[]} items @param {TestResult[]} tests @param {Item} [current] */
  function show(items, tests, current) {
    search.oninput = () => show(items, tests, current);
    const wanted = search.value.toLowerCase();
    const matching = items.filter(({ name, author, level }) => [name, author, level].join(" ").toLowerCase().includes(wanted));
    /** @param {Item} item */
    const link = (item) => {
      const { name, file, line, author, level, first_error: error } = item;
      const figure = status(item, tests);
      const title = [name, `${fileName(file)}:${line}`, figure?.text, error].filter(Boolean).join("\n");
      const byline = [level, author].filter(Boolean).join(" · ");
      return h("a", { href: changed({ file, line }), title, ariaCurrent: String(item === current) },
        h("span", "line", h("span", "cut grow", name), figure && h("span", `figure ${figure.kind}`, figure.short)),
        byline !== "" && h("span", "cut dim small", byline));
    };
    const sections = SECTIONS.flatMap(([title, kinds]) => {
      const own = matching.filter(({ kind }) => kinds.includes(kind));
      own.sort((a, b) => (b.hits ?? 0) + b.errors - (a.hits ?? 0) - a.errors);
      const limit = limits.get(title) ?? FIRST_SHOWN;
      const showMore = () => {
        limits.set(title, limit + MORE_SHOWN);
        show(items, tests, current);
      };
      return own.length === 0 ? [] : [
        h("h3", "line", h("span", "grow", title), number(own.length)),
        ...own.slice(0, limit).map(link),
        own.length > limit && button(`${number(own.length - limit)} more…`, showMore, "quiet small"),
      ];
    });
    fill(list, sections, items.length > 0 && matching.length === 0 && h("p", "none", "Nothing matches."));
    moveWithArrows(list, "a", "ArrowUp", "ArrowDown");
  }

  return { elements: [search, list], show };
}
