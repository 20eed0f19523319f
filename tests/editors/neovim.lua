-- Edits the packaged rules in a real Neovim, set up by editors/neovim/sidereal.lua.
-- `tests/editors/run` starts it in a scratch folder that has a copy of them.

---@param what string
---@param condition fun(): boolean
local function eventually(what, condition)
  assert(vim.wait(60000, condition, 10), 'never happened: ' .. what)
  io.write('ok ', what, '\n')
end

---@param text string
---@return boolean
local function buffer_has(text)
  return table.concat(vim.api.nvim_buf_get_lines(0, 0, -1, true), '\n'):find(text, 1, true) ~= nil
end

--- Puts the cursor at the start of the first `text`.
---@param text string
local function go_to(text)
  vim.fn.cursor(1, 1)
  assert(vim.fn.search('\\V' .. text, 'c') > 0, text)
end

--- The server's answer to a request at the cursor, as text.
---@param method string
---@return string
local function answer(method)
  local params = vim.lsp.util.make_position_params(0, 'utf-16')
  local _, response = next(assert(vim.lsp.buf_request_sync(0, method, params, 60000)))
  return vim.inspect(assert(response).result)
end

---@param method string
---@param text string
local function expect_answer(method, text)
  assert(answer(method):find(text, 1, true), method .. ' lacks ' .. text)
  io.write('ok ', method, '\n')
end

---@type string[]
local messages = {}
vim.lsp.handlers['window/showMessage'] = function(_, params)
  table.insert(messages, params.message)
end
---@diagnostic disable-next-line: duplicate-set-field
vim.ui.select = function(items, _, choose)
  choose(items[1], 1)
end
vim.lsp.config('sidereal', { cmd = { 'sidereal', 'lsp', '--events', 'events.jsonl' } })

-- A file that is never saved, with CRLF and with characters of two and four bytes.
vim.cmd.edit('rules/mine.stellar')
vim.bo.fileformat = 'dos'
vim.api.nvim_buf_set_lines(0, 0, -1, true, {
  'sensor mine when exists(note)',
  'import "common.stellar"',
  'alert "Grüße"{',
  "when note=='é😀' and TO_LOWR(user)=='root' and IN_SUBNET(ip,HOME)",
  '}',
  'test "root" {',
  "given {'note':'é😀','user':'Root','ip':'10.0.0.1'}",
  'expect FIRED("Grüße")',
  '}',
})

---@return vim.Diagnostic?
local function first_error()
  return vim.diagnostic.get(0, { severity = vim.diagnostic.severity.ERROR })[1]
end

eventually('an error as it is typed', function() return first_error() ~= nil end)
local problem = assert(first_error())
assert(vim.fn.getline(problem.lnum + 1):sub(problem.col + 1, problem.end_col) == 'TO_LOWR')

go_to('TO_LOWR')
eventually('a quick fix', function()
  vim.lsp.buf.code_action({ apply = true })
  return vim.wait(1000, function() return buffer_has("'é😀' and TO_LOWER(user)") end) == true
end)
eventually('the error goes', function() return first_error() == nil end)

vim.lsp.buf.format({ timeout_ms = 60000 })
eventually('formatting', function() return buffer_has('"Grüße" {\n  when note == ') end)
assert(vim.api.nvim_buf_line_count(0) == 10 and not buffer_has('\r'))

go_to('TO_LOWER')
expect_answer('textDocument/hover', 'TO_LOWER(')
expect_answer('textDocument/documentSymbol', 'Grüße')
eventually('colours', function()
  local token = (vim.lsp.semantic_tokens.get_at_pos() or {})[1]
  return token ~= nil and token.type == 'function' and token.end_col - token.start_col == 8
end)
go_to('HOME')
expect_answer('textDocument/signatureHelp', 'IN_SUBNET(')
eventually('a sample field', function()
  return answer('textDocument/completion'):find('only_in_samples') ~= nil
end)

eventually('hits', function() return answer('textDocument/codeLens'):find('1 hit in') ~= nil end)
vim.lsp.codelens.enable(true)
eventually('lenses', function() return #vim.lsp.codelens.get({ bufnr = 0 }) == 2 end)
go_to('test "root"')
vim.lsp.codelens.run()
eventually('a test runs', function() return vim.list_contains(messages, 'ok   root') end)

go_to('HOME')
vim.lsp.buf.rename('OURS')
eventually('a rename', function() return buffer_has('IN_SUBNET(ip, OURS)') end)
vim.lsp.buf.definition()
eventually('the definition, renamed too', function()
  return vim.fn.expand('%:t') == 'common.stellar' and vim.fn.getline('.'):find('^const OURS') ~= nil
end)
