// Runs the grammar through the tokenizer that VS Code uses.
const assert = require('node:assert/strict');
const { readFileSync } = require('node:fs');
const { test } = require('node:test');
const oniguruma = require('vscode-oniguruma');
const textmate = require('vscode-textmate');

/** @returns {Promise<textmate.IGrammar>} */
async function load() {
  await oniguruma.loadWASM(readFileSync(require.resolve('vscode-oniguruma/release/onig.wasm')));
  const path = `${__dirname}/stellar.tmLanguage.json`;
  const registry = new textmate.Registry({
    onigLib: Promise.resolve(oniguruma),
    loadGrammar: async () => textmate.parseRawGrammar(readFileSync(path, 'utf8'), path),
  });
  return (await registry.loadGrammar('source.stellar')) ?? assert.fail('no grammar');
}

/** A line, a part of it, and how that part's scope starts. */
const CASES = [
  ['alert "Big" {', 'alert', 'keyword'],
  ['  when alert.severity > 1', 'alert', 'variable'],
  ['  emit when score > 1', 'when', 'keyword'],
  ['  emit when score > 1', 'score', 'variable'],
  ['  score -5', 'score', 'keyword'],
  ['  window := 1', 'window', 'variable'],
  ['  window 1h30m', '1h30m', 'constant.numeric'],
  ['  when a and time not in b', 'time', 'variable'],
  ['  covers all', 'all', 'keyword'],
  [String.raw`  when a == r'C:\' or b`, 'or', 'keyword'],
  [String.raw`  when a == 'it\'s // here' // why`, 'here', 'string'],
  ['  when TO_LOWER(order) // why', 'TO_LOWER', 'entity.name.function'],
  ['  when TO_LOWER(order) // why', 'order', 'variable'],
  ['  when TO_LOWER(order) // why', 'why', 'comment'],
];

test('each part of a line has its colour', async () => {
  const grammar = await load();
  for (const [line, part, scope] of CASES) {
    const at = line.indexOf(part);
    const token = grammar.tokenizeLine(line, null).tokens.find((it) => it.endIndex > at);
    assert.ok(token?.scopes.at(-1)?.startsWith(scope), `${part} in ${line}: ${token?.scopes}`);
  }
});
