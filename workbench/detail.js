// One event or finding: its verdict, the value of every part of every rule, and its fields.

import { button, fill, h, input, notice } from "./dom.js";
import { badge, counted, fileName, instant, scoreText } from "./format.js";
import { address, changed } from "./route.js";

const FATES = { fired: "fired", failed: "failed", suppressed: "suppressed", stopped: "did not fire", not_tried: "not tried" };
const MAX_QUIET_RULES = 100;

/** @param {Step} step @param {string} [label] @param {Step | null} [cause] The part that stopped a rule.
 * @returns {HTMLElement} */
export function stepTree(step, label, cause) {
  const { expression, value, error, parts = [] } = step;
  const kind = error === undefined ? { true: "is-true", false: "is-false", null: "dim" }[value ?? ""] : "is-error";
  const isCause = expression === cause?.expression && value === cause.value;
  const line = h("div", isCause ? "step cause" : "step",
    h("code", { className: "expression", title: expression }, label !== undefined && h("b", {}, `${label} `), expression),
    h("code", `value ${kind ?? ""}`, error ?? value));
  return h("div", "steps", line, parts.map((part) => stepTree(part, undefined, cause)));
}

/** @param {Field[]} fields */
export function fieldList(fields) {
  return h("dl", "pairs fields", fields.flatMap(([name, json]) => [h("dt", {}, name), h("dd", {}, json)]));
}

/** @param {Detail} detail */
function verdict({ is_alert: isAlert, score, shares, entity, time, sensor, origin, explanation }) {
  const isMany = shares.length > 1;
  const title = !isAlert ? "Not an alert" : isMany ? `${counted(shares.length, "rule")} fired` : shares[0].name;
  const total = isMany && explanation && score !== null
    && h("code", "dim", `${explanation.aggregator}(${shares.map((it) => scoreText(it.score)).join(", ")})`);
  const facts = [entity, time !== null && `${instant(time)} UTC`, sensor ?? "no sensor took it", fileName(origin)];
  const parts = shares.map((share) => h("div", "share",
    isMany && h("div", "line", badge(share.score), h("b", {}, share.name)),
    share.reason !== null && h("p", {}, share.reason),
    h("p", "about", share.notes.map(([label, text]) => h("span", label.toLowerCase(), h("span", "faint", `${label} `), text)))));
  return h("div", "verdict",
    h("h2", "line", isAlert && badge(score), title, total),
    h("p", { className: "dim small", title: origin }, facts.filter(Boolean).join(" · ")),
    parts);
}

/** It keeps its tab, and what has been unfolded, from one event to the next. */
export function detailPane() {
  const element = h("div", "detail");
  const search = input("Find a field", { className: "wide" });
  /** @type {Map<string, boolean>} */
  const unfolded = new Map();
  let tab = "Explanation";

  /** Its body is built only when it opens.
   * @param {string} key @param {boolean} isOpen @param {import("./dom.js").Child[]} summary
   * @param {() => import("./dom.js").Child[]} body */
  function fold(key, isOpen, summary, body) {
    const inside = h("div", "inside");
    const title = h("summary", {}, summary);
    const details = h("details", { open: unfolded.get(key) ?? isOpen }, title, inside);
    if (details.open) fill(inside, body());
    title.addEventListener("click", () => {
      unfolded.set(key, !details.open);
      fill(inside, body());
    });
    return details;
  }

  /** @param {string[]} errors @param {(Step | null)[]} steps Their errors are shown already. */
  const failures = (errors, steps) => errors
    .filter((error) => steps.every((step) => step?.error !== error))
    .map((error) => notice("error", error));

  /** @param {Detail} detail @param {Explanation} explanation @param {Subject} subject @param {string | null} focus */
  function explain({ sensor }, { conditions = [], assignments, rules, trackers }, subject, focus) {
    /** @param {RuleTrace} rule */
    const isNotable = (rule) => rule.name === focus || !["stopped", "not_tried"].includes(rule.fate);
    /** @param {RuleTrace} rule */
    const ruleFold = (rule) => {
      const href = address("edit", { sensor, file: rule.file, line: rule.line, ...("event" in subject ? subject : {}) });
      const summary = [h("span", "cut", rule.name), h("span", `tag ${rule.fate}`, FATES[rule.fate])];
      return fold(`rule ${rule.name}`, isNotable(rule), summary, () => [
        rule.when && stepTree(rule.when, "when", rule.stopped_by),
        rule.score && stepTree(rule.score, "score"),
        ...failures(rule.errors, [rule.when, rule.score]),
        h("a", { className: "small", href }, `${rule.kind} at ${fileName(rule.file)}:${rule.line}`),
      ]);
    };
    const notable = rules.filter(isNotable).sort((a, b) => Number(b.name === focus) - Number(a.name === focus));
    const quiet = rules.filter((rule) => !isNotable(rule));
    const values = assignments.map((it) => {
      const summary = [
        h("code", "name", it.name),
        it.raises_alert && h("span", "tag fired", "raised the alert"),
        h("code", `cut value ${it.error === undefined ? "dim" : "is-error"}`, it.error ?? it.value),
      ];
      return fold(`value ${it.name}`, it.raises_alert || it.name === focus, summary, () => [stepTree(it), ...failures(it.errors, [it])]);
    });
    const fed = trackers.map(({ name, when, per, aggregates, errors }) => {
      const isFed = errors.length === 0 && (when === null || when.value === "true");
      const summary = [h("span", "cut", name), h("span", "tag", errors.length ? "failed" : isFed ? "counts it" : "skips it")];
      return fold(`tracker ${name}`, name === focus, summary, () => [
        when && stepTree(when, "when"),
        ...per.map((key) => stepTree(key, "per")),
        ...aggregates.flatMap(([aggregate, steps]) => steps.map((step) => stepTree(step, `${aggregate}:`))),
        ...failures(errors, [when]),
      ]);
    });
    const choices = conditions.map(([name, when]) => fold(`sensor ${name}`, false,
      [h("span", "cut", name), h("span", "tag", name === sensor ? "took it" : "left it")], () => [stepTree(when, "when")]));
    const rest = quiet.length > 0 && fold("quiet", false, [h("span", "dim", `${counted(quiet.length, notable.length ? "other rule" : "rule")} did not fire`)],
      () => [...quiet.slice(0, MAX_QUIET_RULES).map(ruleFold), quiet.length > MAX_QUIET_RULES && h("p", "none", "To see another, put the cursor in it.")]);
    /** @type {[string, import("./dom.js").Child[]][]} */
    const sections = [["Rules", [...notable.map(ruleFold), rest]], ["Values", values], ["Trackers", fed], ["Sensor", choices]];
    return sections.filter(([, body]) => body.some(Boolean)).flatMap(([title, body]) => [h("h3", {}, title), ...body]);
  }

  /** @param {Detail} detail @param {Subject} subject @param {string | null} [focus] A rule to show even if it did not fire. */
  function show(detail, subject, focus = null) {
    const { explanation, tracker, fields, json } = detail;
    const list = h("div");
    const listFields = () => fill(list, fieldList(fields.filter((field) => field.join(" ").toLowerCase().includes(search.value.toLowerCase()))));
    search.oninput = listFields;
    /** @type {Record<string, () => import("./dom.js").Child[]>} */
    const bodies = {
      Explanation: () => explanation ? explain(detail, explanation, subject, focus) : [
        h("h3", {}, "Finding"), fieldList(fields.filter(([name]) => !name.startsWith("threat.triage."))),
        h("a", { className: "small", href: changed({ tracker: null }) }, "Show the event that completed it"),
        h("h3", {}, "Tracker"), h("pre", "source wraps", tracker?.text),
      ],
      Fields: () => (listFields(), [search, list]),
      JSON: () => [h("pre", "source wraps", json)],
    };
    const body = h("div", "body");
    const tabs = Object.keys(bodies).map((name) => button(name, () => choose(name)));
    /** @param {string} name */
    const choose = (name) => {
      tab = name;
      for (const it of tabs) it.ariaPressed = String(it.textContent === name);
      fill(body, bodies[name]());
    };
    choose(tab);
    const scrolled = element.scrollTop;
    fill(element, verdict(detail), h("div", "tabs", tabs), body);
    element.scrollTop = scrolled;
  }

  return { element, show };
}
