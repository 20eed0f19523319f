// Errors and warnings about the rules.

import { button, h, notice, prose } from "./dom.js";
import { fileName } from "./format.js";
import { address } from "./route.js";

const MAX_SHOWN = 50;

/**
 * @param {Problem[]} problems
 * @param {(place: Place) => string} link
 * @param {(problem: Problem) => (() => void) | null} [fixer] Gives what applies a fix, if it can be applied.
 */
export function problemList(problems, link, fixer) {
  const rows = problems.slice(0, MAX_SHOWN).map((problem) => {
    const { severity, message, help, place } = problem;
    const fix = fixer?.(problem);
    return h("li", {},
      h("span", `tag ${severity}`, severity),
      h("span", "grow", prose(message), help !== null && h("span", "dim", " — ", prose(help))),
      fix && button("Fix", fix, "small"),
      place && h("a", { className: "mono", href: link(place) }, `${fileName(place.file)}:${place.line}`));
  });
  const rest = problems.length - rows.length;
  return h("ul", { className: "problems", ariaLabel: "Problems" }, rows, rest > 0 && h("li", "dim", `and ${rest} more`));
}

/** @param {Place} place */
export const linkToEditor = ({ file, line }) => address("edit", { file, line });

/** @param {Overview} overview */
export function loadFailure({ problems }) {
  return [notice("error", "The saved rules do not load, so nothing can be run."), h("div", "card", problemList(problems, linkToEditor))];
}
