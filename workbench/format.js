// Numbers, times, scores and names, as the page shows them.

import { h } from "./dom.js";

const PACKAGED = "packaged:";

/** The scores from which an alert is shown as medium, and as high. */
export const THRESHOLDS = [40, 70];
export const SEVERITIES = ["low", "medium", "high"];

/** @param {number} count */
export const number = (count) => count.toLocaleString("en-US");

/** @param {number} count @param {string} noun @param {string} [plural] */
export const counted = (count, noun, plural = `${noun}s`) => `${number(count)} ${count === 1 ? noun : plural}`;

/** In UTC. @param {number | null} time */
export const instant = (time) => (time === null ? "" : new Date(time).toISOString().replace("T", " ").slice(0, -5));

/** In its largest unit. @param {number} milliseconds */
export function duration(milliseconds) {
  /** @type {[string, number][]} */
  const units = [["day", 86_400_000], ["hour", 3_600_000], ["minute", 60_000]];
  const [unit, size] = units.find(([, size]) => milliseconds >= size) ?? ["second", 1000];
  return counted(Math.max(0, Math.round(milliseconds / size)), unit);
}

/** @param {number | null} score */
export const scoreText = (score) => (score === null ? "–" : String(Math.round(score * 10) / 10));

/** @param {number | null} score */
export const severity = (score) => SEVERITIES[THRESHOLDS.filter((from) => (score ?? 0) >= from).length];

/** @param {number | null} score */
export function badge(score) {
  return h("span", { className: `score ${severity(score)}`, title: score === null ? "No score" : "Score" }, scoreText(score));
}

/** @param {string} file */
export const isPackaged = (file) => file.startsWith(PACKAGED);

/** @param {string} file */
export const fileName = (file) => file.replace(PACKAGED, "").replace(/^.*\//, "");
