---@type vim.lsp.Config
return {
  cmd = { 'sidelong', 'lsp' },
  root_markers = { '.git' },
  workspace_required = true,
  handlers = {
    ['sidelong/status'] = function(_, status, context)
      require('sidelong').on_status(context.client_id, status)
    end,
  },
}
