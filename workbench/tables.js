// The tables and their feeds.

import { call, latest, onRefusal, upload } from "./api.js";
import { fieldList } from "./detail.js";
import { button, dialog, empty, fill, form, h, input, labelled, notice, row, table, toast } from "./dom.js";
import { counted, duration, fileName, instant, number } from "./format.js";
import { address, go, refresh } from "./route.js";

/** @param {string} name The table that is offered. */
function loadFeed(name) {
  const file = h("input", { type: "file", required: true });
  const target = input("Table", { value: name, required: true });
  const feed = input("Feed", { placeholder: "The file's name" });
  const key = input("Key column", { placeholder: "The one that holds indicators" });
  const ttl = input("Expires after", { placeholder: "Never, or such as 12h or 30d" });
  const force = h("input", { type: "checkbox" });
  const body = [
    labelled("CSV, a list, JSON, Zeek intel, STIX or MISP", file),
    ...[target, feed, key, ttl].map((control) => labelled(control.ariaLabel ?? "", control)),
    h("label", "line", force, "Load it even if it looks like a failed download"),
    h("p", "dim", "It takes the place of the feed of that name. Running pipelines pick it up."),
  ];
  dialog("Load a feed", body, ["Load", async () => {
    const options = { table: target.value, feed: feed.value, key: key.value, ttl: ttl.value, force: force.checked ? "true" : "" };
    const [chosen] = file.files ?? [];
    const { summary, warnings } = await upload("feed", chosen, options);
    if (warnings.length > 0) dialog("Loaded, with warnings", [notice("info", summary), ...warnings.map((it) => notice("warning", it))]);
    else toast(summary);
    go(address("tables", { table: target.value }));
  }]);
}

/** @param {number | null} expires */
function expiry(expires) {
  if (expires === null) return h("td", "dim", "never");
  const left = expires - Date.now();
  return h("td", { title: `${instant(expires)} UTC` }, left > 0 ? `in ${duration(left)}` : h("span", "tag error", "expired"));
}

/** @param {Table} it @param {boolean} isChosen */
function tableRows({ name, file, feeds }, isChosen) {
  const open = () => go(address("tables", { table: name }));
  const title = (/** @type {boolean} */ isFirst) => h("td", {}, h("b", isFirst ? "" : "faint", name));
  const rows = feeds.map((feed, position) => row(open, title(position === 0), h("td", "mono", feed.name), h("td", "number", number(feed.rows)),
    h("td", { className: "dim", title: `${instant(feed.loaded)} UTC` }, `${duration(Date.now() - feed.loaded)} ago`), expiry(feed.expires)));
  const note = file === null ? "Empty: no feed is loaded" : `Read from ${fileName(file)} with the rules`;
  if (rows.length === 0) rows.push(row(open, title(true), h("td", { className: "dim", colSpan: 4 }, note)));
  if (isChosen) rows[0].ariaCurrent = "true";
  return rows;
}

/** @param {string} name @param {string} key @param {boolean} ignored */
async function setIgnored(name, key, ignored) {
  await call("ignore", { table: name, key, ignored });
  toast(ignored ? `${key} is now ignored in ${name}` : `${key} matches again in ${name}`);
  refresh();
}

/** @returns {View} */
export function tablesView() {
  const list = h("div", "results");
  const footer = h("footer", "dim");
  const drawer = h("aside", { className: "drawer padded", hidden: true, ariaLabel: "Table" });
  const nextVisit = latest();
  let offered = "threat";

  /** @param {Table} chosen @param {string} key @param {AbortSignal} signal */
  async function open({ name, file, feeds, sensors, ignored }, key, signal) {
    const search = input("An address, host, URL or other key", { type: "search", className: "mono grow", value: key });
    const result = h("div", "results");
    const isStored = feeds.length > 0 && file === null;
    const retired = ignored.map((it) => h("li", "line", h("code", "cut grow", it), button("Undo", () => setIgnored(name, it, false), "small")));
    const hadFocus = drawer.contains(document.activeElement);
    fill(drawer,
      h("h2", {}, name),
      h("p", "dim", sensors.length > 0 ? `Declared by ${sensors.length > 5 ? counted(sensors.length, "sensor") : sensors.join(", ")}` : "No sensor declares it."),
      h("h3", {}, "Look up a key"),
      form("toolbar", () => go(address("tables", { table: name, key: search.value.trim() })), search, h("button", {}, "Look up")),
      result,
      isStored && [h("h3", {}, counted(ignored.length, "ignored key")), h("ul", "ignored", retired),
        h("p", "dim small", "An ignored key matches nothing, through later loads too. Look one up to ignore it.")]);
    if (hadFocus) search.focus();
    if (key === "") return;
    const fields = await call("lookup", { table: name, key }, signal).catch(onRefusal(({ message }) => fill(result, notice("error", message))));
    if (fields === null) fill(result, notice("info", `Nothing in ${name} matches ${key}.`));
    if (!fields) return;
    const matched = String(JSON.parse(fields.find(([field]) => field === "indicator")?.[1] ?? "null") ?? key);
    fill(result, fieldList(fields), isStored && h("div", {}, button(`Ignore ${matched}`, () => setIgnored(name, matched, true))));
  }

  const load = () => button("Load a feed…", () => loadFeed(offered), "primary");
  return {
    element: h("div", "split", h("section", "page", h("div", "toolbar", h("h2", "grow", "Tables and feeds"), load()), list, footer), drawer),
    async show(parameters) {
      const signal = nextVisit();
      const { store, tables } = await call("tables", {}, signal);
      const chosen = tables.find(({ name }) => name === parameters.get("table")) ?? tables[0];
      footer.textContent = `Store: ${store}`;
      drawer.hidden = !chosen;
      if (!chosen) return fill(list, empty("No tables", "Load a threat feed or a list of assets, and rules can look things up in it.", load()));
      offered = chosen.file === null ? chosen.name : "threat";
      const rows = tables.flatMap((it) => tableRows(it, it === chosen));
      fill(list, h("div", "card scroll", table([["Table"], ["Feed", "w-rule"], ["Rows", "number w-figure"], ["Loaded", "w-time"], ["Expires", "w-figure"]], rows)));
      await open(chosen, parameters.get("key") ?? "", signal);
    },
  };
}
