// The timeline of alerts, and the histogram of their scores. Each bar is a link that narrows the list.

import { h, moveWithArrows } from "./dom.js";
import { SEVERITIES, THRESHOLDS, counted, duration, instant, number, scoreText, severity } from "./format.js";

const DAY = 86_400_000;
const TICKS = 6;

/** @typedef {{label: string, href: string, tick: string | null, pieces: [string, number][]}} Bar */

/** @param {Bar} bar */
const height = (bar) => bar.pieces.reduce((sum, [, count]) => sum + count, 0);

/** @param {string} className @param {(Node | string)[]} caption @param {Bar[]} bars */
function chart(className, caption, bars) {
  const most = Math.max(1, ...bars.map(height));
  const columns = bars.map((bar) => {
    const pieces = bar.pieces.filter(([, count]) => count > 0).map(([kind, count]) => {
      const piece = h("i", kind);
      piece.style.height = `${(100 * count) / most}%`;
      return piece;
    });
    const tick = bar.tick !== null && h("span", "tick", bar.tick);
    const title = `${bar.label}: ${counted(height(bar), "alert")}`;
    if (pieces.length === 0) return h("span", "bar", tick);
    return h("a", { className: "bar", href: bar.href, title, ariaLabel: title }, pieces, tick);
  });
  const plot = h("div", "plot", bars.length > 0 && h("span", "most", number(most)), columns);
  moveWithArrows(plot, "a", "ArrowLeft", "ArrowRight");
  return h("figure", `chart ${className}`, h("figcaption", {}, caption), plot);
}

/** @param {Timeline} timeline @param {(from: number, to: number) => string} link */
export function timelineChart({ start, step, counts, undated }, link) {
  const every = Math.ceil(counts.length / TICKS);
  const spansDays = step * counts.length > DAY;
  /** @param {number} time */
  const tick = (time) => instant(time).slice(step >= DAY ? 0 : spansDays ? 5 : 11, step >= DAY ? 10 : step < 60_000 ? 19 : 16);
  const bars = counts.map((bySeverity, position) => {
    const from = start + position * step;
    return {
      label: instant(from),
      href: link(from, from + step),
      tick: position % every === 0 && position + every / 2 < counts.length ? tick(from) : null,
      pieces: bySeverity.map((count, band) => /** @type {[string, number]} */ ([SEVERITIES[band], count])),
    };
  });
  const notes = counts.length ? [`from ${instant(start).slice(0, 10)}, UTC`, `${duration(step)} a bar`] : [];
  if (undated) notes.push(`${number(undated)} with no time`);
  const ranges = [`under ${THRESHOLDS[0]}`, ...THRESHOLDS.map((from) => `from ${from}`)];
  const legend = ranges.map((range, band) => h("span", "key", h("i", SEVERITIES[band]), range));
  return chart("timeline", [h("b", {}, "Timeline"), notes.join(" · "), h("span", "spacer"), ...legend], bars);
}

/** @param {Bucket[]} buckets @param {(lowest: number, highest: number) => string} link */
export function scoreChart(buckets, link) {
  const bars = buckets.map(({ lowest, highest, count }) => ({
    label: lowest === highest ? `Score ${scoreText(lowest)}` : `Scores ${scoreText(lowest)} to ${scoreText(highest)}`,
    href: link(lowest, highest),
    tick: scoreText(lowest),
    pieces: [/** @type {[string, number]} */ ([severity(lowest), count])],
  }));
  return chart("scores", [h("b", {}, "Scores")], bars);
}
