// The logs that are loaded, and adding more.

import { call, onRefusal, upload } from "./api.js";
import { button, fill, h, notice, table } from "./dom.js";
import { number } from "./format.js";
import { refresh } from "./route.js";

/** @returns {View} */
export function logsView() {
  const picker = h("input", { type: "file", multiple: true, ariaLabel: "Logs to add", hidden: true });
  const messages = h("div", "results");
  const list = h("div", "results");
  const zone = h("div", "dropzone",
    h("h2", {}, "Drop logs here"),
    h("p", "dim", "JSON, Zeek, CSV, syslog and the other formats that Sidereal reads, compressed or not. They stay in the server's memory."),
    button("Choose files…", () => picker.click(), "primary"), picker);

  /** @param {File[]} files */
  async function add(files) {
    fill(messages);
    for (const file of files) {
      const message = h("div", "results", notice("info", `Reading ${file.name}…`));
      messages.append(message);
      const added = await upload("log", file).catch(onRefusal((refusal) => fill(message, notice("error", `${file.name}: ${refusal.message}`))));
      if (added) fill(message, notice("info", added.summary), added.warnings.map((warning) => notice("warning", warning)));
    }
    picker.value = "";
    refresh();
  }

  /** @param {string} name */
  async function remove(name) {
    await call("remove-log", { name });
    fill(messages);
    refresh();
  }

  const element = h("section", "page narrow", zone, messages, list);
  picker.addEventListener("change", () => add([...picker.files ?? []]));
  element.addEventListener("dragover", (event) => event.preventDefault());
  element.addEventListener("drop", (event) => {
    event.preventDefault();
    add([...event.dataTransfer?.files ?? []]);
  });

  return {
    element,
    async show(_, { logs, are_samples: areSamples, unread }) {
      const rows = logs.map(([name, events]) => h("tr", {},
        h("td", { className: "mono", title: name }, name), h("td", "number", number(events)),
        h("td", "number", !areSamples && button("Remove", () => remove(name), "small"))));
      fill(list, unread.map((problem) => notice("warning", problem)),
        logs.length > 0 && h("div", "card scroll", table([["Log"], ["Events", "number w-figure"], ["", "w-figure"]], rows)),
        areSamples && h("p", "dim", "These are the samples. The first log that you add takes their place."));
    },
  };
}
