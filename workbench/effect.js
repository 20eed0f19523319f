// What the unsaved edits gain and lose over all the events.

import { fill, h, moveWithArrows } from "./dom.js";
import { counted, number, scoreText } from "./format.js";
import { changed } from "./route.js";

const KINDS = /** @type {const} */ (["gained", "lost", "rescored"]);

export function effectPane() {
  const element = h("section", { className: "effect", ariaLabel: "Effect of the edits", ariaLive: "polite" });
  /** @type {keyof Effect | null} */
  let clicked = null;

  /** @param {Effect} effect @param {number} events */
  function show(effect, events) {
    const [largest] = KINDS.toSorted((a, b) => effect[b].count - effect[a].count);
    const chosen = clicked && effect[clicked].count > 0 ? clicked : largest;
    const totals = KINDS.map((kind) => {
      const { count } = effect[kind];
      const onclick = () => {
        clicked = kind;
        show(effect, events);
      };
      const properties = { className: kind, disabled: count === 0, ariaPressed: String(count > 0 && kind === chosen), onclick };
      return h("button", properties, h("b", {}, number(count)), ` ${kind}`);
    });
    const { count, examples } = effect[chosen];
    const rows = examples.map(({ event, tracker, entity, rule, reason, before, after }) => h("a",
      { className: "line", href: changed({ event, tracker, line: null }), title: [rule, entity, reason].filter(Boolean).join("\n") },
      h("span", "mono change", chosen === "rescored" ? `${scoreText(before)} → ${scoreText(after)}` : scoreText(before ?? after)),
      h("span", "cut rule", rule),
      h("span", "cut dim", reason ?? entity)));
    const list = h("div", "changes scroll", rows, count > rows.length && h("p", "none", `and ${number(count - rows.length)} more`));
    moveWithArrows(list, "a", "ArrowUp", "ArrowDown");
    fill(element, h("h3", {}, `Alerts in all ${counted(events, "event")}, against the saved rules`), h("div", "totals", totals), count > 0 && list);
  }

  /** @param {string} text */
  const say = (text) => fill(element, h("p", "dim", text));

  return { element, show, say };
}
