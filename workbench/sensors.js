// The list of sensors.

import { addSensor } from "./additions.js";
import { button, fill, h, input, row, table } from "./dom.js";
import { counted, fileName, isPackaged, number } from "./format.js";
import { linkToEditor, loadFailure, problemList } from "./problems.js";
import { address, go, remember } from "./route.js";

/** @param {number} count @param {string} [className] */
const figure = (count, className = "") => h("td", `number ${count ? className : "faint"}`, number(count));

/** @param {SensorSummary} sensor */
function sensorRow({ name, file, is_tracker: isTracker, events, alerts, errors, rules, sigma_rules: sigma, trackers, tests }) {
  return row(() => go(address("edit", { sensor: name })),
    h("td", {}, h("div", "line", h("b", "cut", name), isTracker && h("span", "tag", "findings"))),
    h("td", { title: file }, h("div", "line", h("span", "cut mono dim", fileName(file)), isPackaged(file) && h("span", "tag", "packaged"))),
    figure(events), figure(alerts), figure(errors, "is-error"), figure(rules), figure(sigma), figure(trackers), figure(tests));
}

/** @returns {View} */
export function sensorsView() {
  const search = input("Find a sensor", { type: "search", className: "grow" });
  const status = h("div", "results");
  const list = h("div", "card scroll");
  const footer = h("footer", "line wraps dim");
  return {
    element: h("section", "page", h("div", "toolbar", search, button("New sensor…", addSensor)), status, list, footer),
    async show(parameters, overview) {
      const { rules, problems, loads, sensors, files, unmatched } = overview;
      const warnings = problems.length > 0
        && h("details", "card folded", h("summary", {}, counted(problems.length, "warning")), problemList(problems, linkToEditor));
      fill(status, loads ? warnings : loadFailure(overview));
      const busiest = sensors.toSorted((a, b) => Number(a.is_tracker) - Number(b.is_tracker) || b.events - a.events);
      const figures = ["Events", "Alerts", "Errors", "Rules", "Sigma", "Trackers", "Tests"].map((title) => /** @type {[string, string]} */ ([title, "number w-figure"]));
      const draw = () => {
        const matching = busiest.filter(({ name }) => name.toLowerCase().includes(search.value.toLowerCase()));
        fill(list, table([["Sensor"], ["File"], ...figures], matching.map(sensorRow)), matching.length === 0 && h("p", "none", "No sensor matches."));
      };
      search.value = parameters.get("search") ?? "";
      search.oninput = () => {
        remember({ search: search.value });
        draw();
      };
      draw();
      const fromTrackers = sensors.reduce((rest, { alerts }) => rest - alerts, overview.alerts);
      fill(footer,
        rules === null ? "These are the packaged sensors. Start with --rules DIR to save changes." : `Rules in ${rules}`,
        files.map((file) => h("a", { className: "mono", href: address("edit", { file }) }, file)),
        h("span", "spacer"),
        fromTrackers > 0 && h("span", {}, `${counted(fromTrackers, "more alert")} from trackers`),
        unmatched > 0 && `No sensor took ${counted(unmatched, "event")}`);
    },
  };
}
