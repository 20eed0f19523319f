// The page in a real browser, against the real server. `run` starts it.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";

import { chromium } from "playwright-core";

import { serve } from "./serve.js";

/** @typedef {import("playwright-core").Page} Page */

const { SIDEREAL = "", CHROMIUM, SAMPLES = "" } = process.env;

const RULES = `sensor web when exists(bytes)
time ts
entity user

alert "Large" {
  when bytes > 100
  score 50
  reason note
}
`;
const MARKUP = '<img src=x onerror="document.title=1"><b id=injected>';
const EVENTS = `{"ts": 1800000000, "user": "ann", "bytes": 60}
{"ts": 1800000060, "user": "bob", "bytes": 200, "count": 9007199254740993}
${JSON.stringify({ ts: 1800000120, user: MARKUP, bytes: 900, note: MARKUP, [MARKUP]: 1 })}
`;
const WEB = { "rules/web.stellar": RULES, "events.jsonl": EVENTS };

const browser = await chromium.launch({ executablePath: CHROMIUM, args: ["--disable-background-networking"] });
after(() => browser.close());

/**
 * A test with its own folder, server and browser profile. It also fails if a script fails, the
 * content security policy is broken, or the page asks any other server for anything.
 * @param {string} name @param {Record<string, string>} files
 * @param {(page: Page, folder: string, stop: () => void) => Promise<void>} steps
 */
function scenario(name, files, steps) {
  test(name, async (context) => {
    const folder = mkdtempSync(join(tmpdir(), "workbench-"));
    context.after(() => rmSync(folder, { recursive: true }));
    mkdirSync(join(folder, "rules"));
    for (const [file, text] of Object.entries(files)) writeFileSync(join(folder, file), text);
    const events = "events.jsonl" in files ? ["--events", "events.jsonl"] : [];
    const geoip = ["--geoip", join(SAMPLES, "city.mmdb")];
    const { url, stop } = await serve(SIDEREAL, ["--rules", "rules", "--store", "store", ...geoip, ...events], folder);
    context.after(stop);
    const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
    context.after(() => page.close());
    // Only a hang takes this long.
    page.setDefaultTimeout(90_000);
    /** @type {string[]} */
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => /Content Security|Trusted/i.test(message.text()) && faults.push(message.text()));
    page.on("request", (request) => new URL(request.url()).origin !== url.origin && faults.push(request.url()));
    await page.goto(url.href);
    await steps(page, folder, stop);
    assert.deepEqual(faults, []);
  });
}

/** @param {Page} page @param {string} selector @param {string | RegExp} text */
const see = (page, selector, text) => page.locator(selector).filter({ hasText: text }).first().waitFor();

/** @param {Page} page @param {string} name */
const press = (page, name) => page.getByRole("button", { name, exact: true }).first().click();

/** @param {Page} page @param {string} name */
const follow = (page, name) => page.getByRole("link", { name, exact: true }).first().click();

/** Types in the place of some of the editor's text. @param {Page} page @param {string} old @param {string} text */
async function retype(page, old, text) {
  await page.getByLabel("Rule file").evaluate((/** @type {HTMLTextAreaElement} */ area, wanted) => {
    area.focus();
    area.setSelectionRange(area.value.indexOf(wanted), area.value.indexOf(wanted) + wanted.length);
  }, old);
  await page.keyboard.type(text);
}

/** @param {Page} page @param {string} sensor */
async function edit(page, sensor) {
  await follow(page, "Sensors");
  await page.getByRole("cell", { name: sensor, exact: true }).click();
  await see(page, ".heading", "alert");
}

/** The texts that have a colour or a mark. @param {Page} page @param {string} kind @param {string} text */
const marked = (page, kind, text) => page.waitForFunction(
  ([name, wanted]) => [...CSS.highlights.get(name) ?? []].some((range) => String(range) === wanted), [kind, text]);

scenario("alerts are filtered and opened from the keyboard, at an address that can be bookmarked", WEB, async (page) => {
  await see(page, "footer", "2 alerts in 3 events");
  assert.ok(!page.url().includes("token"));
  await page.keyboard.press("/");
  await page.keyboard.type("bytes <\n");
  await see(page, "[role=alert]", "expected");
  await page.getByLabel("Filter").fill("bytes < 500");
  await page.keyboard.press("Enter");
  await see(page, "footer", "1 of 2 alerts");
  await page.locator("tr.opens").press("Enter");
  await see(page, ".drawer .step", /^bytes200$/);

  await page.reload();
  await see(page, "footer", "1 of 2 alerts");
  await press(page, "Fields");
  await see(page, ".drawer dd", /^9007199254740993$/);
  await page.keyboard.press("Escape");
  await page.locator(".drawer").waitFor({ state: "hidden" });
  await page.getByLabel("Filter").fill("false");
  await page.keyboard.press("Enter");
  await see(page, ".empty", "No alert matches");
  await follow(page, "Show all");
  await see(page, "footer", /^2 alerts/);
  await page.locator(".timeline a").first().click();
  await see(page, "footer", "1 of 2 alerts");
});

scenario("markup in an event or a rule stays text", { ...WEB, "rules/web.stellar": RULES.replace("Large", "<b id=injected>") }, async (page) => {
  await page.getByRole("cell", { name: MARKUP }).first().click();
  await see(page, ".drawer h2", "<b id=injected>");
  await press(page, "Fields");
  await see(page, ".drawer dt", MARKUP);
  assert.equal(await page.locator("#injected, main img").count(), 0);
  await follow(page, "Open the rule");
  await see(page, ".outline a", "<b id=injected>");
  await see(page, ".trial", MARKUP);
  assert.equal(await page.locator("#injected, main img").count(), 0);
});

scenario("an edit shows its errors, values and effect, and is saved", WEB, async (page, folder) => {
  await edit(page, "web");
  await marked(page, "keyword", "alert");
  await see(page, ".note", "2 hits");
  await retype(page, "bytes > 100", "LENGT(user) == 3");
  await marked(page, "error", "LENGT");
  await page.keyboard.press("Control+s");
  await see(page, "[role=alert]", "Not saved");
  await press(page, "Fix");
  await see(page, ".totals", "1 gained1 lost0 rescored");
  await see(page, ".step", /^LENGTH\(user\)3$/);

  await retype(page, "note", "TO_UPP");
  await see(page, "[role=option]", "TO_UPPER");
  await page.keyboard.press("Tab");
  await page.keyboard.type("(user)");
  await see(page, ".verdict", "BOB");
  assert.equal(readFileSync(join(folder, "rules/web.stellar"), "utf8"), RULES);
  await page.keyboard.press("Control+s");
  await see(page, ".toast", "Saved web.stellar");
  const expected = RULES.replace("bytes > 100", "LENGTH(user) == 3").replace("note", "TO_UPPER(user)");
  assert.equal(readFileSync(join(folder, "rules/web.stellar"), "utf8"), expected);
  await follow(page, "Alerts");
  await see(page, "td", "ANN");
});

scenario("a newer edit cancels the older run", WEB, async (page) => {
  await edit(page, "web");
  // The first run is held back, as if it were slow.
  await page.route("**/api/preview", () => {}, { times: 1 });
  const held = page.waitForRequest("**/api/preview");
  await retype(page, "100", "1");
  const older = await held;
  const cancelled = page.waitForEvent("requestfailed", (request) => request === older);
  await page.keyboard.type("000");
  await cancelled;
  await see(page, ".totals", "0 gained2 lost");
});

scenario("unsaved edits are guarded from leaving, and the disk from them", WEB, async (page, folder) => {
  await edit(page, "web");
  await retype(page, "100", "5");
  const asked = page.waitForEvent("dialog");
  await page.evaluate(() => void setTimeout(() => location.reload()));
  assert.equal((await asked).type(), "beforeunload");
  await (await asked).dismiss();

  await follow(page, "Tables");
  const theirs = RULES.replace("100", "777");
  writeFileSync(join(folder, "rules/web.stellar"), theirs);
  await page.getByText("1 file not saved").click();
  await press(page, "Save");
  await see(page, "[role=alert]", "changed on disk");
  assert.equal(readFileSync(join(folder, "rules/web.stellar"), "utf8"), theirs);
  await press(page, "Discard…");
  await press(page, "Discard");
  await see(page, ".layers", "777");
});

scenario("an alert becomes a test, and a suppression whose effect is shown first", WEB, async (page, folder) => {
  await page.getByRole("cell", { name: "bob" }).click();
  await press(page, "Save as a test…");
  await press(page, "Add the test");
  await see(page, ".note", "passes");
  await press(page, "Save");
  await see(page, ".toast", "Saved");
  assert.match(execFileSync(SIDEREAL, ["test", "--rules", "rules"], { cwd: folder, encoding: "utf8" }), /1 test passed/);

  await press(page, "Suppress…");
  await press(page, "Show the effect");
  await see(page, ".layers", "when user == 'bob'");
  await see(page, ".totals", "0 gained1 lost");
  await see(page, ".failure", "fails");
  assert.doesNotMatch(readFileSync(join(folder, "rules/web.stellar"), "utf8"), /suppress/);
});

scenario("it opens on the samples, and a change to a packaged sensor is saved as an extension", {}, async (page, folder) => {
  await see(page, "header", "sample events");
  await edit(page, "zeek_dns");
  await page.getByLabel("Find a rule").fill("Tor address");
  await page.locator(".outline a").first().click();
  await see(page, ".files", "common_dns.stellar");
  await retype(page, "'.onion'", "'.example.com'");
  await see(page, ".files", "local_common_dns.stellar");
  await see(page, ".totals", /^[1-9]\d* gained/);
  await press(page, "Save");
  await see(page, ".toast", "Saved");
  assert.deepEqual(readdirSync(join(folder, "rules")), ["local_common_dns.stellar"]);
  const output = execFileSync(SIDEREAL, ["run", "--offline", "--rules", "rules", "--store", "store", join(SAMPLES, "events.jsonl")], { cwd: folder, encoding: "utf8", stdio: "pipe" });
  assert.match(output, /looked up www\.example\.com/);
});

scenario("a tracker's finding opens to its event, and is suppressed in an extension", {}, async (page) => {
  await page.getByRole("cell", { name: "port_scan" }).click();
  await follow(page, "Show the event that completed it");
  await see(page, ".drawer", "counts it");
  await page.goBack();
  await follow(page, "Open the rule");
  await see(page, ".note", "1 finding");
  await press(page, "Suppress…");
  await press(page, "Show the effect");
  await see(page, ".layers", "extend port_scan");
  await see(page, ".changes", "port_scan");
});

scenario("a feed is loaded, and a key is looked up, ignored and brought back", {}, async (page) => {
  await follow(page, "Tables");
  await press(page, "Load a feed…");
  await page.locator("[type=file]").setInputFiles(join(SAMPLES, "threats.csv"));
  await page.getByLabel("Expires after").fill("2d");
  await press(page, "Load");
  await see(page, "tr", /threats\.csv.*in 2 days/);
  await page.getByRole("searchbox").fill("203.0.113.66");
  await press(page, "Look up");
  await see(page, "dd", "ExampleRAT");
  await press(page, "Ignore 203.0.113.66");
  await see(page, ".drawer", "Nothing in threat matches");
  await press(page, "Undo");
  await see(page, "dd", "ExampleRAT");
  await follow(page, "Alerts");
  await see(page, "td", "Traffic to a listed address");
});

scenario("functions are searched and their examples run", WEB, async (page) => {
  await see(page, "footer", "2 alerts");
  // The reference arrives only after the search is typed.
  /** @type {Promise<import("playwright-core").Route>} */
  const held = new Promise((resolve) => page.route("**/api/functions", resolve).then(() => page.keyboard.press("4")));
  await page.getByLabel("Search functions").fill("to_upp");
  await page.keyboard.press("Enter");
  await (await held).continue();
  await see(page, "h2", "TO_UPPER(");
  await page.getByLabel("Event", { exact: true }).fill('{"n": 9007199254740992}');
  await page.getByLabel("Expression").first().fill("n + 1");
  await press(page, "Run");
  await see(page, "output", /^9007199254740993$/);
});

scenario("logs are added from the page", { "rules/web.stellar": RULES }, async (page) => {
  await see(page, ".empty", "No sensor took any");
  await follow(page, "Logs");
  await page.locator("[type=file]").setInputFiles({ name: "web.csv", mimeType: "text/csv", buffer: Buffer.from("user,bytes\ndee,500\n") });
  await see(page, "header", "1 event");
  await follow(page, "Alerts");
  await see(page, "td", "dee");
});

scenario("rules that do not load are mended in the page, and a stopped server is named", { ...WEB, "rules/web.stellar": RULES.replace("> 100", "> NOPE(1)") }, async (page, _, stop) => {
  await see(page, "[role=alert]", "do not load");
  await follow(page, "web.stellar:6");
  await marked(page, "error", "NOPE");
  await retype(page, "NOPE(1)", "1");
  await see(page, ".totals", "3 gained");
  stop();
  await follow(page, "Alerts");
  await see(page, ".empty", "does not answer");
});
