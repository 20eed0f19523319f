-- For Neovim 0.11 or later. Copy this file to ~/.config/nvim/plugin/.
vim.filetype.add({ extension = { stellar = 'stellar' } })
vim.lsp.config('sidereal', { cmd = { 'sidereal', 'lsp' }, filetypes = { 'stellar' } })
vim.lsp.enable('sidereal')

vim.api.nvim_create_autocmd('FileType', {
  pattern = 'stellar',
  command = 'setlocal commentstring=//\\ %s expandtab shiftwidth=2',
})
