// The event that an edit is tried on, and the ways to choose another.

import { addSuppression, addTest } from "./additions.js";
import { call, latest, onRefusal } from "./api.js";
import { detailPane } from "./detail.js";
import { button, dialog, fill, form, h, input, notice, toast } from "./dom.js";
import * as drafts from "./drafts.js";
import { remember } from "./route.js";

/** @typedef {{sensor: string | null, item: Item | undefined}} Context What is being edited. */

const SCOPES = [["sensor", "Events"], ["alerts", "Alerts"], ["rule", "This rule's hits"], ["all", "All logs"]];

/** @param {() => Context} context */
export function eventPane(context) {
  const scope = h("select", { ariaLabel: "Step through" }, SCOPES.map(([value, label]) => h("option", { value }, label)));
  const filter = input("Where", { className: "mono grow", placeholder: "where port == 22" });
  const pane = detailPane();
  const body = h("div", "event");
  const actions = h("div", "toolbar");
  const nextAnswer = latest();
  const nextSearch = latest();
  /** @type {Subject | null} */
  let subject = null;

  /** @param {Subject | null} chosen */
  function choose(chosen) {
    subject = chosen;
    remember({ event: null, tracker: null, ...(chosen && "event" in chosen ? chosen : {}) });
  }

  /** @param {number} from @param {boolean} backwards @param {string} [among] */
  function find(from, backwards, among = scope.value) {
    const { sensor, item } = context();
    return call("find", {
      drafts: drafts.texts(),
      from,
      backwards,
      filter: filter.value,
      sensor: among === "all" ? null : sensor,
      only_alerts: among === "alerts",
      rule: among === "rule" ? item?.name ?? "" : null,
    }, nextSearch());
  }

  /** @param {-1 | 0 | 1} direction With 0, the current event is the first to be tried. */
  async function step(direction) {
    const from = subject && "event" in subject ? subject.event + direction : 0;
    const event = await find(from, direction < 0);
    if (event === null) return toast("No event matches.");
    choose({ event });
    await update();
  }

  /** Chooses the sensor's first alert, or else its first event, or else any. */
  async function chooseFirst() {
    const first = await find(0, false, "alerts") ?? await find(0, false, "sensor") ?? await find(0, false, "all");
    choose(first === null ? null : { event: first });
  }

  function paste() {
    const text = h("textarea", { className: "mono wide", rows: 8, required: true, ariaLabel: "Event", placeholder: '{"user": "root"}' });
    dialog("Try an event of your own", [text], ["Try it", async () => {
      const typed = { json: text.value };
      await call("explain", { subject: typed, drafts: drafts.texts() });
      choose(typed);
      await update();
    }]);
  }

  async function update() {
    const signal = nextAnswer();
    const pasteButton = button("Paste an event…", paste, "small");
    /** @param {HTMLElement} message */
    const say = (message) => {
      fill(body, message);
      fill(actions, pasteButton);
    };
    try {
      if (subject === null) await chooseFirst();
      if (subject === null) return say(h("p", "none", "No events are loaded."));
      const [asked, rule] = [subject, context().item?.name];
      const detail = await call("explain", { subject: asked, drafts: drafts.texts(), rule }, signal);
      pane.show(detail, asked, rule);
      body.classList.remove("stale");
      if (!pane.element.isConnected) fill(body, pane.element);
      const isTaken = detail.sensor !== null;
      fill(actions, pasteButton,
        isTaken && detail.explanation && button("Save as a test…", () => addTest(asked, detail), "small"),
        isTaken && detail.is_alert && button("Suppress…", () => addSuppression(asked, detail), "small"));
    } catch (error) {
      onRefusal(({ status, message }) => {
        // While the rules do not load, the last result is more use than none.
        body.classList.toggle("stale", status === 422);
        if (status !== 422) say(notice("info", message));
      })(error);
    }
  }

  const arrows = [/** @type {const} */ ([-1, "↑", "Previous event"]), /** @type {const} */ ([1, "↓", "Next event"])]
    .map(([direction, sign, title]) => Object.assign(button(sign, () => step(direction)), { title, ariaLabel: title }));
  scope.addEventListener("change", () => step(0));
  return { elements: [form("toolbar", () => step(0), scope, filter, arrows), body, actions], choose, step, update };
}
