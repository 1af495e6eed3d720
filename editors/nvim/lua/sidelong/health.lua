--- `:checkhealth sidelong`
local M = {}

function M.check()
  vim.health.start('sidelong')
  if vim.fn.has('nvim-0.11') == 0 then
    return vim.health.error('Neovim is older than 0.11', 'Upgrade Neovim')
  end
  local cmd = vim.lsp.config.sidelong.cmd
  local program = type(cmd) == 'table' and cmd[1] or 'sidelong'
  if vim.fn.executable(program) == 0 then
    return vim.health.error(('`%s` is not on PATH'):format(program), 'Install it, or set `cmd`')
  end
  vim.health.ok(vim.trim(vim.system({ program, '--version' }):wait().stdout or ''))

  local server = vim.lsp.get_clients({ name = 'sidelong' })[1]
  local status = require('sidelong').status()
  if not status then
    vim.health.warn('The server is not running', 'Open a file in a git repository')
  elseif status.state == 'failed' then
    vim.health.error(status.message)
  else
    vim.health.ok(status.message)
  end

  vim.health.start('sidelong doctor')
  local options = { cwd = server and server.root_dir, text = true }
  local report = vim.system({ program, 'doctor' }, options):wait().stdout or ''
  local show = { ok = vim.health.ok, note = vim.health.info, fault = vim.health.error }
  for mark, text in report:gmatch('(%a+) +([^\n]*)\n') do
    (show[mark] or vim.health.info)(text)
  end
end

return M
