// The frame around the screens.

import { alertsView } from "./alerts.js";
import { Refusal, call, isAborted, keepToken, latest, onRefusal } from "./api.js";
import { button, dialog, empty, fill, h, toast } from "./dom.js";
import * as drafts from "./drafts.js";
import { counted } from "./format.js";
import { functionsView } from "./functions.js";
import { logsView } from "./logs.js";
import { address, current, go, refresh } from "./route.js";
import { sensorView } from "./sensor.js";
import { sensorsView } from "./sensors.js";
import { tablesView } from "./tables.js";

const THEME = "sidereal.theme";

/** @type {Map<string, () => View>} */
const VIEWS = new Map(Object.entries({
  alerts: alertsView,
  sensors: sensorsView,
  edit: sensorView,
  tables: tablesView,
  functions: functionsView,
  logs: logsView,
}));
const TABS = ["Alerts", "Sensors", "Tables", "Functions", "Logs"];

const KEYS = [
  ["1 to 5", "Go to a screen"],
  ["/", "Filter or search"],
  ["↑ ↓ Enter", "Move in a list, and open"],
  ["Esc", "Close an alert, or leave a text box"],
  ["Ctrl+Space", "Complete a word; Tab accepts"],
  ["Ctrl+S", "Save the edits"],
  ["Alt+↑ Alt+↓", "Try the edit on the previous or the next event"],
];

const tabs = TABS.map((title) => h("a", { href: address(title.toLowerCase()) }, title));
const unsaved = h("a", "unsaved");
const loaded = h("a", { className: "dim", href: address("logs") });
const main = h("main");
const nextVisit = latest();

/** @type {{screen: string, view: View} | null} */
let shown = null;

async function show() {
  const signal = nextVisit();
  const { screen, parameters } = current();
  const tab = address(screen === "edit" ? "sensors" : screen);
  for (const link of tabs) link.ariaCurrent = link.hash === tab ? "page" : null;
  document.title = `${tabs.find((link) => link.ariaCurrent)?.text ?? "Not found"} · Sidereal`;
  const make = VIEWS.get(screen);
  if (!make) return fail("There is no such screen", "Choose one above.");
  main.ariaBusy = "true";
  try {
    const overview = await call("overview", {}, signal);
    loaded.text = counted(overview.events, overview.are_samples ? "sample event" : "event");
    if (shown?.screen !== screen) {
      shown = { screen, view: make() };
      fill(main, shown.view.element);
    }
    await shown.view.show(parameters, overview);
  } catch (error) {
    if (!signal.aborted) onRefusal(({ message }) => fail("This cannot be shown", message))(error);
  } finally {
    if (!signal.aborted) main.ariaBusy = null;
  }
}

/** @param {string} title @param {string} message */
function fail(title, message) {
  shown = null;
  fill(main, empty(title, message, button("Try again", refresh)));
}

function showUnsaved() {
  const files = drafts.files();
  unsaved.hidden = files.length === 0;
  unsaved.text = `${counted(files.length, "file")} not saved`;
  unsaved.href = address("edit", { file: files[0] });
}

/** @param {string | null} theme Null follows the system. */
function setTheme(theme) {
  document.documentElement.style.colorScheme = theme ?? "";
}

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = (localStorage.getItem(THEME) ?? system) === "dark" ? "light" : "dark";
  if (theme === system) localStorage.removeItem(THEME);
  else localStorage.setItem(THEME, theme);
  setTheme(localStorage.getItem(THEME));
}

function showKeys() {
  const rows = KEYS.flatMap(([keys, action]) => [h("dt", {}, h("kbd", {}, keys)), h("dd", {}, action)]);
  dialog("Keys", [h("dl", "pairs", rows)]);
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const { key, target } = event;
  if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
  if (!(target instanceof HTMLElement) || target.closest("dialog")) return;
  if (target.matches("input, textarea, select")) {
    if (key === "Escape") target.blur();
    return;
  }
  const tab = tabs[Number(key) - 1];
  if (tab) go(tab.hash);
  else if (key === "?") showKeys();
  else if (key === "/") /** @type {HTMLElement | null} */ (main.querySelector("[type=search]"))?.focus();
  else if (key === "Escape") /** @type {HTMLElement | null} */ (main.querySelector(".close"))?.click();
  else return;
  event.preventDefault();
}

keepToken();
setTheme(localStorage.getItem(THEME));
showUnsaved();
const brand = h("a", { className: "brand", href: address("alerts") }, h("img", { src: "icon.svg", alt: "" }), "Sidereal");
const tools = [unsaved, loaded, button("Theme", switchTheme, "quiet"), button("Keys", showKeys, "quiet")];
fill(document.body, h("header", "top", brand, h("nav", {}, tabs), h("span", "spacer"), tools), main);

drafts.changes.addEventListener("change", showUnsaved);
addEventListener("hashchange", show);
// Another editor may have changed the rules.
addEventListener("focus", () => shown?.screen === "edit" && document.activeElement?.matches("textarea") && refresh());
addEventListener("keydown", onKey);
addEventListener("unhandledrejection", (event) => {
  const { reason } = event;
  if (isAborted(reason) || reason instanceof Refusal) event.preventDefault();
  if (!isAborted(reason)) toast(reason instanceof Error ? reason.message : String(reason), "error");
});
refresh();
