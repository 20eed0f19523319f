// One sensor: its outline, the editor, and what the edits do.

import { addOverride, addRule } from "./additions.js";
import { call, latest, onRefusal } from "./api.js";
import { addCompletion } from "./completion.js";
import { stepTree } from "./detail.js";
import { button, dialog, fill, h, notice, toast } from "./dom.js";
import * as drafts from "./drafts.js";
import { Editor } from "./editor.js";
import { effectPane } from "./effect.js";
import { eventPane } from "./event.js";
import { counted, fileName, isPackaged } from "./format.js";
import { outlinePane, status } from "./outline.js";
import { problemList } from "./problems.js";
import { address, changed, numeric, refresh, remember } from "./route.js";

/** How long typing must pause before the rules are run, in milliseconds. */
const PAUSE = 60;
const CHECK_PAUSE = 250;

/** @returns {View} */
export function sensorView() {
  /** @type {string | null} */
  let sensor = null;
  let file = "";
  /** @type {RuleFile | null} */
  let saved = null;
  /** @type {Item[]} */
  let items = [];
  /** @type {TestResult[]} */
  let tests = [];
  /** @type {Item | undefined} */
  let focused;
  /** @type {{position: Editor["position"], keys: string[]} | null} */
  let held = null;
  let eventCount = 0;
  let timer = 0;
  const nextRun = latest();
  const nextFile = latest();

  const editor = new Editor(onEdit, onMove);
  const outline = outlinePane();
  const effect = effectPane();
  const event = eventPane(() => ({ sensor, item: focused }));
  const heading = h("div", "heading");
  const toolbar = h("div", "toolbar");
  const banner = h("div");
  const findings = h("div", "findings scroll");
  const element = h("div", "workspace",
    h("aside", { className: "outline", ariaLabel: "Outline" }, heading, outline.elements),
    h("section", "file", toolbar, banner, editor.element, findings),
    h("aside", { className: "trial", ariaLabel: "Results" }, effect.element, event.elements));

  function onEdit() {
    drafts.set(file, editor.text, saved);
    const signal = nextRun();
    effect.element.classList.add("stale");
    drawToolbar();
    clearTimeout(timer);
    timer = setTimeout(() => element.isConnected && run(signal), PAUSE);
  }

  /** Tells whether the cursor is now in another item. */
  function refocus() {
    const { line } = editor;
    const before = focused?.name;
    focused = items.filter((item) => item.file === file && item.line <= line).sort((a, b) => a.line - b.line).at(-1);
    return focused?.name !== before;
  }

  function onMove() {
    if (!element.isConnected || !refocus()) return;
    outline.show(items, tests, focused);
    event.update();
  }

  /** @param {AbortSignal} signal */
  async function run(signal) {
    const question = { drafts: drafts.texts(), sensor };
    event.update();
    const { problems, result } = await call("preview", question, signal);
    effect.element.classList.remove("stale");
    if (!result) {
      effect.say("The rules do not load. Mend the errors to see what they do.");
      return annotate(problems, []);
    }
    items = result.items;
    if (refocus()) event.update();
    drawHeading(`${counted(result.events, "event")} · ${counted(result.alerts, "alert")}`);
    if (drafts.files().length > 0) effect.show(result.effect, eventCount);
    else effect.say("Edit a rule to see which alerts it gains and loses.");
    outline.show(items, tests, focused);
    annotate(problems, items);
    // Lints and tests wait, so that they do not slow the next edit's run.
    await new Promise((resolve) => setTimeout(resolve, CHECK_PAUSE));
    const checked = await call("check", question, signal);
    tests = checked.tests;
    outline.show(items, tests, focused);
    annotate(checked.problems, items);
  }

  /** @param {Problem[]} all @param {Item[]} current Those whose lines are known. */
  function annotate(all, current) {
    const problems = all.filter(({ severity, place }) => severity === "error" || place?.file === file);
    const own = problems.flatMap(({ severity, message, place }) => (place?.file === file ? [{ severity, message, ...place }] : []));
    const figures = current.filter((item) => item.file === file).flatMap((item) => {
      const figure = status(item, tests);
      return figure ? [{ line: item.line, kind: figure.kind, text: [figure.text, item.first_error].filter(Boolean).join(": ") }] : [];
    });
    editor.annotate(
      own.map(({ severity, start, end }) => [severity, start, end]),
      [...own.map(({ line, severity, message }) => ({ line, kind: severity, text: message })), ...figures]);
    const { text } = editor;
    /** @param {Problem} problem */
    const fixer = ({ fix, place }) => fix && place?.file === file && !editor.area.readOnly
      ? () => editor.text === text && editor.replace(fix.start, fix.end, fix.text)
      : null;
    /** @param {Place} place */
    const link = (place) => changed({ file: place.file, line: place.line });
    const failed = current.length === 0 ? [] : tests.flatMap(({ name, failures, errors }) => [
      ...errors.map((error) => notice("error", `${name}: ${error}`)),
      ...failures.map((failure) => h("div", "failure", h("a", { href: link(failure) }, `The test "${name}" fails`), stepTree(failure.expect, "expect"))),
    ]);
    fill(findings, problems.length > 0 && problemList(problems, link, fixer), failed);
  }

  /** @param {string} figures */
  function drawHeading(figures) {
    const name = sensor;
    fill(heading,
      h("div", "line", h("h2", "cut grow", name ?? fileName(file)), name !== null && button("New rule…", () => addRule(name), "small")),
      name !== null && h("p", "dim small", figures));
  }

  function drawToolbar() {
    const edited = drafts.files();
    const tabs = [...new Set([...edited, file])].map((name) => h("a",
      { href: changed({ file: name, line: null }), title: name, ariaCurrent: String(name === file), className: edited.includes(name) ? "edited" : "" },
      fileName(name)));
    const isWritable = !editor.area.readOnly;
    const saveButton = button(edited.length > 1 ? `Save ${edited.length} files` : "Save", save, "primary");
    saveButton.disabled = edited.length === 0;
    fill(toolbar, h("div", "files grow", tabs),
      isWritable && file.endsWith(".stellar") && button("Format", format, "quiet"),
      edited.includes(file) && button("Discard…", discard, "quiet"),
      saveButton);
  }

  async function format() {
    const { text, line } = editor;
    const formatted = await call("format", { text });
    if (formatted === text || editor.text !== text) return;
    editor.replace(0, text.length, formatted);
    editor.goTo(line);
  }

  function discard() {
    dialog(`Discard the edits to ${fileName(file)}?`, [], ["Discard", () => {
      drafts.discard(file);
      if (saved === null) remember({ file: null, line: null });
      refresh();
    }]);
  }

  async function save() {
    if (drafts.files().length === 0 || element.inert) return;
    const names = drafts.files().join(", ");
    element.inert = true;
    try {
      await drafts.save();
      toast(`Saved ${names}`);
      if (!editor.area.readOnly) saved = await call("file", { name: file });
      refresh();
    } catch (error) {
      onRefusal(({ status: code, message }) => {
        const advice = code === 409 ? ". Copy your edits, discard them to get the new text, and make them again." : "";
        fill(banner, notice("error", `Not saved: ${code === 422 ? "the rules do not load." : message}${advice}`));
      })(error);
    } finally {
      element.inert = false;
      editor.area.focus({ preventScroll: true });
    }
  }

  const override = () => addOverride({ file, line: editor.line }, sensor);

  /** Holds a key that is typed in a packaged file, until its item has been copied. @param {string} key */
  function hold(key) {
    if (held === null) {
      held = { position: editor.position, keys: [] };
      override().catch((error) => {
        held = null;
        throw error;
      });
    }
    held.keys.push(key);
  }

  /** @param {Overview} overview */
  function drawBanner({ rules }) {
    const change = button("Change this item", override, "small");
    fill(banner, isPackaged(file) ? notice("info", "This file is packaged. A change to the item at the cursor goes into an extension.", change)
      : editor.area.readOnly ? notice("info", "This file is read-only here: it is a Sigma rule, or lies outside `--rules`.")
      : rules === null && notice("warning", "You can try edits but not save them. To save, start with `--rules DIR`."));
  }

  addCompletion(editor, (offset, signal) => call("complete", { drafts: { ...drafts.texts(), [file]: editor.text }, file, offset }, signal));
  element.addEventListener("keydown", (key) => {
    const isCommand = key.ctrlKey || key.metaKey;
    const isTyping = key.target === editor.area && !isCommand && /^(.|Enter|Backspace|Delete)$/.test(key.key);
    if (isCommand && key.key === "s") save();
    else if (key.altKey && key.key === "ArrowUp") event.step(-1);
    else if (key.altKey && key.key === "ArrowDown") event.step(1);
    else if (isTyping && isPackaged(file)) hold(key.key);
    else return;
    key.preventDefault();
  });

  return {
    element,
    async show(parameters, overview) {
      const signal = nextFile();
      const named = overview.sensors.find(({ name }) => name === parameters.get("sensor"));
      const wanted = parameters.get("file") ?? named?.file;
      if (wanted === undefined) return location.replace(address("sensors"));
      const owner = parameters.get("sensor") ?? await call("owner", { drafts: drafts.texts(), file: wanted }, signal);
      const opened = drafts.get(wanted) ? null : await call("file", { name: wanted }, signal);
      // Typing may have made a draft meanwhile.
      const draft = drafts.get(wanted);
      const [before, isSameFile] = [sensor, file === wanted];
      [sensor, file, saved] = [owner, wanted, draft ? draft.saved : opened];
      eventCount = overview.events;
      editor.open(draft?.text ?? saved?.text ?? "", { readOnly: saved?.version === null, isStellar: !/\.(ya?ml|json)$/i.test(file) });
      remember({ sensor });
      drawToolbar();
      drawBanner(overview);
      const number = numeric(parameters, "event");
      if (number !== null) event.choose({ event: number, tracker: parameters.get("tracker") });
      if (sensor !== before || sensor === null) {
        [items, tests] = [[], []];
        outline.show(items, tests, focused);
        drawHeading("");
        if (number === null) event.choose(null);
      }
      const line = numeric(parameters, "line");
      // A reload of the same address leaves the cursor where it has moved to.
      if (line !== null && !(isSameFile && document.activeElement === editor.area)) editor.goTo(line);
      if (held && editor.restore(held.position)) held.keys.forEach((key) => editor.type(key));
      held = null;
      run(nextRun());
    },
  };
}
