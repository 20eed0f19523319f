// Asking the server to write a new item into a draft, and opening it there to show its effect.

import { call } from "./api.js";
import { dialog, h, input, labelled } from "./dom.js";
import * as drafts from "./drafts.js";
import { address, current, go } from "./route.js";

/** @param {Addition} addition @param {string | null} sensor @param {Subject} [subject] */
function open({ file, text, line, saved }, sensor, subject) {
  drafts.set(file, text, saved);
  const event = subject && "event" in subject ? subject : { event: current().parameters.get("event") };
  go(address("edit", { sensor, file, line, ...event }));
}

/** @param {string} value */
const nameInput = (value) => input("Name", { value, required: true, className: "wide" });

/** @param {Subject} subject @param {Detail} detail */
export function addTest(subject, detail) {
  const [first] = detail.shares;
  const name = nameInput(`${first ? first.name : "no alert"} for ${detail.origin.replace(/^.*\//, "")}`);
  const advice = h("p", "dim", "The test holds all of this event, and expects the result that it has now.");
  dialog("Save as a test", [labelled("Name", name), advice], ["Add the test", async () => {
    open(await call("add/test", { drafts: drafts.texts(), subject, name: name.value }), detail.sensor, subject);
  }]);
}

/** @param {Subject} subject @param {Detail} detail */
export function addSuppression(subject, detail) {
  const { shares, entity, fields, sensor } = detail;
  const name = nameInput([shares[0]?.name ?? "Alerts", entity].filter(Boolean).join(" for "));
  const offered = fields.filter(([field, json]) => !/^(threat\.|threatintels\.|sidereal\.|is_alert$)/.test(field) && !/^[[{]/.test(json));
  const usual = offered.find(([, json]) => json === JSON.stringify(entity));
  const sorted = offered.toSorted((a, b) => Number(b === usual) - Number(a === usual));
  const boxes = sorted.map((field) => h("input", { type: "checkbox", value: field[0], checked: field === usual }));
  const choices = sorted.map(([field, json], position) => h("label", "line", boxes[position], h("code", {}, field), h("code", "cut dim", json)));
  const body = [
    labelled("Name", name),
    h("fieldset", {}, h("legend", {}, "When these fields have the same values"), h("div", "choices", choices)),
    h("p", "dim", "Nothing is saved yet. You first see which alerts it would remove."),
  ];
  dialog("Suppress alerts like this", body, ["Show the effect", async () => {
    const chosen = boxes.filter((box) => box.checked).map((box) => box.value);
    open(await call("add/suppression", { drafts: drafts.texts(), subject, name: name.value, fields: chosen }), sensor, subject);
  }]);
}

/** @param {string} sensor */
export function addRule(sensor) {
  const name = nameInput("");
  dialog(`New rule for ${sensor}`, [labelled("Name", name)], ["Add the rule", async () => {
    open(await call("add/rule", { drafts: drafts.texts(), sensor, name: name.value }), sensor);
  }]);
}

export function addSensor() {
  const name = nameInput("");
  dialog("New sensor", [labelled("Name, such as firewall", name)], ["Add the sensor", async () => {
    open(await call("add/sensor", { drafts: drafts.texts(), name: name.value }), name.value);
  }]);
}

/** Copies the item at a place in a packaged file into an extension. @param {Place} place @param {string | null} sensor */
export async function addOverride({ file, line }, sensor) {
  open(await call("add/override", { drafts: drafts.texts(), file, line }), sensor);
}
