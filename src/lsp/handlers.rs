//! The protocol's methods. Each queues its event before it awaits anything, which keeps the order.

use lsp_types::*;
use serde_json::Value;
use tower_lsp::LanguageServer;
use tower_lsp::jsonrpc::{Error, Result};

use super::repo::Stale;
use super::{Queue, actions, commands};

pub struct Handlers(pub Queue);

impl Handlers {
    /// Every finding of the branch, in every state, for an editor's own views.
    pub async fn findings(&self, _: Value) -> Result<Value> {
        Ok(self.0.ask(|server| server.findings()).await.unwrap_or_default())
    }
}

#[tower_lsp::async_trait]
impl LanguageServer for Handlers {
    async fn initialize(&self, params: InitializeParams) -> Result<InitializeResult> {
        let encoding = self
            .0
            .ask(|server| server.initialize(params))
            .await
            .ok_or_else(Error::internal_error)?;
        let sync = TextDocumentSyncOptions {
            open_close: Some(true),
            change: Some(TextDocumentSyncKind::INCREMENTAL),
            will_save: Some(true),
            save: Some(TextDocumentSyncSaveOptions::Supported(true)),
            ..Default::default()
        };
        let kinds = vec![CodeActionKind::QUICKFIX, actions::SOURCE];
        let folders = WorkspaceFoldersServerCapabilities {
            supported: Some(true),
            change_notifications: Some(OneOf::Left(true)),
        };
        let capabilities = ServerCapabilities {
            position_encoding: Some(encoding.kind()),
            text_document_sync: Some(sync.into()),
            hover_provider: Some(true.into()),
            code_action_provider: Some(
                CodeActionOptions { code_action_kinds: Some(kinds), ..Default::default() }.into(),
            ),
            execute_command_provider: Some(ExecuteCommandOptions {
                commands: commands::NAMES.map(|name| format!("sidelong.{name}")).into(),
                ..Default::default()
            }),
            workspace: Some(WorkspaceServerCapabilities {
                workspace_folders: Some(folders),
                file_operations: None,
            }),
            ..Default::default()
        };
        let server_info =
            ServerInfo { name: "sidelong".into(), version: Some(env!("CARGO_PKG_VERSION").into()) };
        Ok(InitializeResult { capabilities, server_info: Some(server_info) })
    }

    async fn initialized(&self, _: InitializedParams) {
        self.0.push(|server| server.start());
    }

    async fn shutdown(&self) -> Result<()> {
        self.0.ask(|server| server.repos.clear()).await;
        Ok(())
    }

    async fn did_open(&self, params: DidOpenTextDocumentParams) {
        self.0.push(|server| server.open(params.text_document));
    }

    async fn did_change(&self, params: DidChangeTextDocumentParams) {
        self.0.push(|server| server.change(params));
    }

    async fn will_save(&self, params: WillSaveTextDocumentParams) {
        let is_deliberate = params.reason == TextDocumentSaveReason::MANUAL;
        self.0.push(move |server| server.will_save(&params.text_document.uri, is_deliberate));
    }

    async fn did_save(&self, params: DidSaveTextDocumentParams) {
        self.0.push(move |server| server.save(&params.text_document.uri));
    }

    async fn did_close(&self, params: DidCloseTextDocumentParams) {
        self.0.push(move |server| server.close(&params.text_document.uri));
    }

    async fn did_change_configuration(&self, params: DidChangeConfigurationParams) {
        self.0.push(move |server| server.settings_changed(params.settings));
    }

    async fn did_change_workspace_folders(&self, params: DidChangeWorkspaceFoldersParams) {
        self.0.push(move |server| {
            params.event.removed.iter().for_each(|folder| server.remove_folder(&folder.uri));
            params.event.added.iter().for_each(|folder| server.add_folder(&folder.uri));
        });
    }

    async fn did_change_watched_files(&self, _: DidChangeWatchedFilesParams) {
        self.0.push(|server| server.mark_all(Stale::Basis));
    }

    async fn hover(&self, params: HoverParams) -> Result<Option<Hover>> {
        Ok(self.0.ask(|server| server.hover(params.text_document_position_params)).await.flatten())
    }

    async fn code_action(&self, params: CodeActionParams) -> Result<Option<CodeActionResponse>> {
        let offers = self.0.ask(|server| server.offers(params)).await.unwrap_or_default();
        Ok(Some(actions::confirm(offers).await))
    }

    async fn execute_command(&self, params: ExecuteCommandParams) -> Result<Option<Value>> {
        let name =
            params.command.strip_prefix("sidelong.").filter(|name| commands::NAMES.contains(name));
        let name = name
            .ok_or_else(|| Error::invalid_params(format!("unknown command {}", params.command)))?;
        Ok(commands::run(&self.0, name, params.arguments).await)
    }
}
