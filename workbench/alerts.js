// The alerts in the loaded logs, under the saved rules.

import { addSuppression, addTest } from "./additions.js";
import { call, latest, onRefusal } from "./api.js";
import { scoreChart, timelineChart } from "./charts.js";
import { detailPane } from "./detail.js";
import { button, empty, fill, form, h, input, notice, row, table } from "./dom.js";
import { THRESHOLDS, badge, counted, instant, number, scoreText } from "./format.js";
import { loadFailure } from "./problems.js";
import { address, changed, go, numeric, remember } from "./route.js";

const PAGE = 200;
const GROUPINGS = [["", "Rule and entity"], ["entity", "Entity"], ["rule", "Rule"], ["none", "None"]];

/** @param {import("./route.js").Values} changes */
const narrowed = (changes) => changed({ offset: null, event: null, tracker: null, ...changes });

/** @returns {View} */
export function alertsView() {
  const filter = input("Filter", { type: "search", className: "mono grow", placeholder: "Filter, such as threat.triage.score >= 50" });
  const groupings = h("div", { className: "segments", role: "group", ariaLabel: "Group by" });
  const chips = h("div", "chips");
  const results = h("div", "results");
  const drawer = h("aside", { className: "drawer", hidden: true, ariaLabel: "Alert" });
  const pane = detailPane();
  const toolbar = form("toolbar", () => go(narrowed({ filter: filter.value.trim() })), filter, h("span", "dim", "Group by"), groupings);
  const nextSearch = latest();
  const nextAlert = latest();

  /** @param {{event: number, tracker: string | null} | null} subject @param {HTMLElement} [selected] */
  async function open(subject, selected) {
    const signal = nextAlert();
    remember({ event: subject?.event, tracker: subject?.tracker });
    const before = results.querySelector("[aria-current]");
    before?.removeAttribute("aria-current");
    selected?.setAttribute("aria-current", "true");
    if (subject === null) {
      drawer.hidden = true;
      if (before instanceof HTMLElement) before.focus();
      return;
    }
    const close = button("Close", () => open(null), "quiet close");
    const detail = await call("explain", { subject, drafts: {} }, signal)
      .catch(onRefusal(({ message }) => fill(drawer, h("div", "toolbar", close), notice("error", message))));
    drawer.hidden = false;
    if (!detail) return;
    const place = detail.tracker ?? detail.explanation?.rules.find((rule) => rule.name === detail.shares[0]?.name);
    const edit = address("edit", { sensor: detail.sensor, file: place?.file, line: place?.line, ...subject });
    const actions = [
      detail.sensor !== null && h("a", { className: "button", href: edit }, place ? "Open the rule" : "Open the sensor"),
      detail.is_alert && detail.sensor !== null && button("Suppress…", () => addSuppression(subject, detail)),
      detail.explanation && detail.sensor !== null && button("Save as a test…", () => addTest(subject, detail)),
    ];
    pane.show(detail, subject);
    fill(drawer, h("div", "toolbar", actions, h("span", "spacer"), close), pane.element);
  }

  /** @param {Found} found @param {URLSearchParams} parameters */
  function list(found, parameters) {
    const by = parameters.get("by");
    const rows = found.rows.map((alert) => {
      const subject = { event: alert.event, tracker: alert.tracker };
      const element = row(() => open(subject, element), ...cells(alert, by));
      const isOpen = alert.event === numeric(parameters, "event") && alert.tracker === parameters.get("tracker");
      if (isOpen && !results.querySelector("[aria-current]")) element.ariaCurrent = "true";
      return element;
    });
    const isFolded = by !== "none";
    /** @type {[string, string?][]} */
    const columns = [["Score", "w-score"], ["Rule", "w-rule"], ["Entity", "w-entity"], ["Reason", "reason"]];
    if (isFolded) columns.push(["Alerts", "number w-count"]);
    columns.push([isFolded ? "Last seen, UTC" : "Time, UTC", "w-time"]);
    return h("div", "card scroll", table(columns, rows));
  }

  return {
    element: h("div", "split", h("section", "page alerts", toolbar, chips, results), drawer),
    async show(parameters, overview) {
      const by = parameters.get("by") ?? "";
      filter.value = parameters.get("filter") ?? "";
      fill(groupings, GROUPINGS.map(([value, label]) => h("a", { href: narrowed({ by: value }), ariaCurrent: String(by === value) }, label)));
      fill(chips, narrowings(parameters));
      if (!overview.loads) return fill(results, loadFailure(overview));
      const numbers = ["from", "to", "lowest", "highest", "offset"].map((name) => [name, numeric(parameters, name)]);
      const texts = ["by", "filter", "rule"].map((name) => [name, parameters.get(name)]);
      const entity = parameters.has("no-entity") ? "" : parameters.get("entity");
      const query = { ...Object.fromEntries([...numbers, ...texts]), entity, limit: PAGE, thresholds: THRESHOLDS };
      const found = await call("alerts", query, nextSearch())
        .catch(onRefusal(({ message }) => fill(results, notice("error", message))));
      if (!found) return;
      fill(results);
      const failures = found.failures > 0
        && notice("warning", `The filter failed on ${counted(found.failures, "alert")}: ${found.first_failure}`);
      fill(results, failures, found.alerts === 0 ? nothing(overview) : [
        h("div", "charts",
          timelineChart(found.timeline, (from, to) => narrowed({ from, to })),
          scoreChart(found.scores, (lowest, highest) => narrowed({ lowest, highest }))),
        list(found, parameters),
        footer(found, numeric(parameters, "offset") ?? 0, overview, by === "" || by === "rule"),
      ]);
      const event = numeric(parameters, "event");
      const selected = /** @type {HTMLElement | null} */ (results.querySelector("[aria-current]"));
      await open(event === null ? null : { event, tracker: parameters.get("tracker") }, selected ?? undefined);
    },
  };
}

/** @param {AlertRow} alert @param {string | null} by */
function cells(alert, by) {
  const { entity, rule, reason, author, count, distinct } = alert;
  const group = { ...(by !== "rule" && (entity === null ? { "no-entity": 1 } : { entity })), ...(by !== "entity" && { rule }) };
  const others = distinct > 1 && h("span", "tag", `+${number(distinct - 1)}`);
  const members = narrowed({ ...group, by: by && distinct > 1 ? null : "none" });
  return [
    h("td", {}, badge(alert.score)),
    h("td", { title: rule }, h("div", "line", h("b", "cut", rule), by === "entity" && others), author !== null && h("div", "cut dim small", `by ${author}`)),
    h("td", { title: entity ?? "" }, h("div", "line", h("span", "cut mono", entity ?? "–"), by === "rule" && others)),
    h("td", { className: "reason dim", title: reason ?? "" }, reason),
    by !== "none" && h("td", "number", h("a", { href: members, title: "List them" }, number(count))),
    h("td", { className: "mono dim", title: `First seen ${instant(alert.first)}` }, instant(alert.last)),
  ];
}

/** What a click on a bar or a group has narrowed the list to. @param {URLSearchParams} parameters */
function narrowings(parameters) {
  const [from, to, lowest, highest] = ["from", "to", "lowest", "highest"].map((name) => numeric(parameters, name));
  /** @param {string} label @param {...string} names */
  const chip = (label, ...names) => parameters.has(names[0])
    && h("a", { className: "chip", title: "Remove", href: narrowed(Object.fromEntries(names.map((name) => [name, null]))) }, label);
  return [
    chip(`Rule: ${parameters.get("rule")}`, "rule"),
    chip(`Entity: ${parameters.get("entity")}`, "entity"),
    chip("No entity", "no-entity"),
    chip(`${instant(from)} to ${instant(to)}`, "from", "to"),
    chip(lowest === highest ? `Score ${scoreText(lowest)}` : `Scores ${scoreText(lowest)} to ${scoreText(highest)}`, "lowest", "highest"),
  ];
}

/** @param {Found} found @param {number} offset @param {Overview} overview @param {boolean} isFolded */
function footer({ alerts, total_rows: total }, offset, overview, isFolded) {
  const share = alerts === overview.alerts ? "" : `${number(alerts)} of `;
  const pages = total > PAGE && h("span", "line",
    `Rows ${number(offset + 1)} to ${number(Math.min(total, offset + PAGE))} of ${number(total)}`,
    offset > 0 && h("a", { href: narrowed({ offset: Math.max(0, offset - PAGE) }) }, "Previous"),
    offset + PAGE < total && h("a", { href: narrowed({ offset: offset + PAGE }) }, "Next"));
  const untaken = overview.unmatched > 0 && `, of which no sensor took ${number(overview.unmatched)}`;
  return h("footer", "line dim", h("span", {}, `${share}${counted(overview.alerts, "alert")} in ${counted(overview.events, "event")}`, untaken, isFolded && ". An alert counts under each of its rules."), h("span", "spacer"), pages);
}

/** @param {Overview} overview */
function nothing({ events, unmatched, alerts }) {
  /** @param {string} screen @param {string} label */
  const action = (screen, label) => h("a", { className: "button", href: address(screen) }, label);
  if (events === 0) return empty("No events are loaded", "Add logs to see their alerts.", action("logs", "Add logs"));
  if (alerts > 0) return empty("No alert matches", `The logs have ${counted(alerts, "alert")}.`, action("alerts", "Show all"));
  const advice = unmatched === events
    ? `No sensor took any of the ${counted(events, "event")}. Write one for this kind of log.`
    : `No rule raised an alert on ${counted(events, "event")}.`;
  return empty("No alerts", advice, action("sensors", "Open the sensors"));
}
