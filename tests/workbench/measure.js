// Prints how long the server takes to show an edit's effect over all events. The page adds its
// pause of 60 ms after the last key.
// Usage: node tests/workbench/measure.js SIDEREAL --events LOG... [other options of `serve`]

import { readFileSync } from "node:fs";

import { serve } from "./serve.js";

const EDITS = 9;

const [program, ...options] = process.argv.slice(2);
const { url, pid, stop } = await serve(program, options);

/** @param {string} name @param {object} question @returns {Promise<any>} */
async function call(name, question) {
  const headers = { Authorization: `Bearer ${url.searchParams.get("token")}` };
  const response = await fetch(new URL(`api/${name}`, url), { method: "POST", headers, body: JSON.stringify(question) });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** The server's user and system time so far, in milliseconds. Linux counts it in hundredths of a second. */
function cpuTime() {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").replace(/^.*\) /, "").split(" ");
  return 10 * (Number(fields[11]) + Number(fields[12]));
}

try {
  /** @type {{events: number, alerts: number, sensors: {name: string, events: number, rules: number}[]}} */
  const { events, alerts, sensors } = await call("overview", {});
  const [{ name: sensor, rules }] = sensors.toSorted((a, b) => b.events - a.events);
  const { file, text } = await call("add/rule", { sensor, name: "Measured" });
  const event = await call("find", { drafts: {}, sensor });
  const times = [];
  const cpuBefore = cpuTime();
  for (let edit = 1; edit <= EDITS; edit += 1) {
    const drafts = { [file]: text.replace(/when false(\n  score 50\n}\n)$/, `when measured == ${edit}$1`) };
    const started = performance.now();
    // As the page does, it asks for the current event's explanation at the same time.
    const [{ problems, result }] = await Promise.all([call("preview", { drafts, sensor }), call("explain", { drafts, subject: { event } })]);
    times.push(Math.round(performance.now() - started));
    if (!result) throw new Error(problems[0].message);
  }
  times.sort((a, b) => a - b);
  console.log(`${events} events, ${alerts} alerts; a new rule in ${sensor}, which has ${rules}`);
  console.log(`median ${times[EDITS >> 1]} ms, from ${times[0]} to ${times.at(-1)}; ${Math.round((cpuTime() - cpuBefore) / EDITS)} ms of CPU for each edit`);
} finally {
  stop();
}
