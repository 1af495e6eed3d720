if vim.g.loaded_sidelong or vim.fn.has('nvim-0.11') == 0 then
  return
end
vim.g.loaded_sidelong = true

vim.api.nvim_create_user_command('Sidelong', function(call)
  require('sidelong').run(call.fargs)
end, {
  nargs = '*',
  desc = 'Review this branch',
  complete = function(lead, line)
    return require('sidelong').complete(lead, line)
  end,
})

if vim.g.sidelong_enable ~= false then
  vim.lsp.enable('sidelong')
end

-- `sidelong setup nvim` copies the help file, and only a plugin manager would index it.
local help = vim.api.nvim_get_runtime_file('doc/sidelong.txt', false)[1]
if help and vim.fn.getftime(vim.fs.dirname(help) .. '/tags') < vim.fn.getftime(help) then
  pcall(vim.cmd.helptags, vim.fn.fnameescape(vim.fs.dirname(help)))
end
